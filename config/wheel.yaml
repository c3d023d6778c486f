# Commanded speed and motor current predict wheel speed, so a slipping wheel shows as surprise.
#   tectum simulate wheel out/wheel
#   tectum run out/wheel --config config/wheel.yaml --out out/slip

encoder:
  signals:
    # The first signal's topic sets the pace.
    wheel_speed: {topic: joint_states, field: "velocity[wheel]", low: 0, high: 16}
    current: {topic: joint_states, field: "effort[wheel]", low: 0, high: 8}
    command: {topic: cmd_vel, field: linear.x, low: 0, high: 1.2, delay: 0.2}

traction:
  stage: propre
  inputs: [command, current]
  target: wheel_speed
  shape: [6, 6]

# Surprise is in standard deviations: take over 10 for a slip. The field's bubble follows it, but
# only where it lasts for a few samples.
slip:
  stage: field
  input: traction/surprise

# The other way round: which command would give this speed under this load?
inverse:
  stage: associator
  inputs: [wheel_speed, current]
  target: command
