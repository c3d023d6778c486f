# Most tests are about other stages, and need not wait for DETR. Those of categories switch it on.
categories: {model: none}
