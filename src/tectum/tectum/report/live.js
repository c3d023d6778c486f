const token = new URLSearchParams(location.search).get("token") ?? "";
const byId = (id) => document.getElementById(id);
const address = (path, query) => `${path}?${new URLSearchParams({ ...query, token })}`;
const shown = {};
let objects = [];
let chosen = null;

// Labels only ever become text nodes, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function send(command, fields) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(fields) };
  const response = await fetch(address(command), request).catch(() => null);
  byId("message").textContent = (await response?.json())?.message ?? "The robot does not answer.";
  return response?.status;
}

function choose(target, description) {
  chosen = target;
  for (const control of byId("teach").elements) control.disabled = !target;
  byId("message").textContent = description;
  byId("label").focus();
}

byId("camera").onclick = ({ offsetX, offsetY, target }) => {
  const scale = target.naturalWidth / target.clientWidth;
  const [x, y] = [offsetX * scale, offsetY * scale];
  const area = ({ box: [left, top, right, bottom] }) => (right - left) * (bottom - top);
  const hits = objects.filter(({ box: [left, top, right, bottom] }) => left <= x && x <= right && top <= y && y <= bottom);
  const [hit] = hits.sort((one, other) => area(one) - area(other));
  choose(hit && { track: hit.id }, hit ? `Object #${hit.id} is chosen.` : "There is no object there.");
};

byId("teach").onsubmit = (event) => {
  event.preventDefault();
  send("teach", { ...chosen, label: byId("label").value });
  choose(null, "Looking. Turn the object to show other sides.");
  byId("label").value = "";
};

byId("teach-hand").onsubmit = (event) => {
  event.preventDefault();
  send("teach", { [event.submitter.name]: 0, label: byId("sign").value });
  byId("message").textContent = "Watching for three seconds.";
};

function knownCard({ label, views, view, hand }) {
  const rename = async () => {
    const fields = { label, hand, new_label: prompt("New name", label) };
    const taken = fields.new_label && (await send("rename", fields)) === 409;
    if (taken && confirm(`${fields.new_label} exists. Are the two one thing?`)) send("rename", { ...fields, join: true });
  };
  const forget = () => confirm(`Forget ${label} and erase its pictures?`) && send("forget", { label, hand });
  return element("div", { className: "card" },
    view ? element("img", { src: address("picture", { view }), alt: "" }) : "",
    element("b", {}, label),
    element("div", {}, `${views} ${views === 1 ? "view" : "views"}`),
    element("button", { onclick: rename }, "Rename"),
    element("button", { onclick: forget }, "Forget"));
}

function strangerCard({ id, visits }) {
  return element("div", { className: "card" },
    element("img", { src: address("picture", { stranger: id }), alt: "" }),
    element("div", {}, `met ${visits} times`),
    element("button", { onclick: () => choose({ stranger: id }, "Type a name for it.") }, "Name it"));
}

function fill(id, items, card) {
  if (shown[id] !== (shown[id] = JSON.stringify(items))) byId(id).replaceChildren(...items.map(card));
}

function reload(name) {
  const image = byId(name);
  return new Promise((done) => {
    image.onload = image.onerror = done;
    image.src = address("picture", { name, at: Date.now() });
  });
}

async function refresh() {
  try {
    const state = await (await fetch(address("state"))).json();
    objects = state.objects;
    fill("known", state.known, knownCard);
    fill("strangers", state.strangers, strangerCard);
    fill("signs", state.signs, ([label, views]) => knownCard({ label, views, hand: true }));
    byId("hand-signs").hidden = state.hands === null;
    byId("event").textContent = state.hands;
    const maps = state.pictures.filter((name) => name !== "camera");
    fill("maps", maps, (name) => element("div", {}, name, element("img", { id: name, alt: "" })));
    await Promise.all(state.pictures.map(reload));
  } catch {
    byId("message").textContent = "The robot does not answer.";
  }
  setTimeout(refresh, 150);
}

refresh();
