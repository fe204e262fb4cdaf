// Plays one moment at a time. There is no perspective, so a radius is drawn as a true circle.
const [canvas, slider, clock, playButton, list] = ["player", "frame", "time", "play", "moments"].map(
  (id) => document.getElementById(id),
);
const pen = canvas.getContext("2d");
const view = { yaw: 0.5, pitch: 0.35, centre: [0, 0, 0], scale: 1, floor: 0 };
let moment;
let playing = true;

function project(point) {
  const [x, y, z] = point.map((value, axis) => value - view.centre[axis]);
  const right = x * Math.cos(view.yaw) + y * Math.sin(view.yaw);
  const away = y * Math.cos(view.yaw) - x * Math.sin(view.yaw);
  const up = z * Math.cos(view.pitch) + away * Math.sin(view.pitch);
  return [canvas.width / 2 + right * view.scale, canvas.height / 2 - up * view.scale];
}

function lines(segments, color, width) {
  Object.assign(pen, { strokeStyle: color, lineWidth: width, lineCap: "round" });
  pen.beginPath();
  for (const [from, to] of segments.filter((ends) => !ends.flat().includes(null))) {
    pen.moveTo(...project(from));
    pen.lineTo(...project(to));
  }
  pen.stroke();
}

function body(pose, color) {
  lines(data.edges.map((edge) => edge.map((joint) => pose[joint])), color, 5);
}

function draw() {
  const step = Number(slider.value);
  const present = moment.history.length - 1;
  pen.clearRect(0, 0, canvas.width, canvas.height);
  pen.fillStyle = "#ffe8d9";
  moment.radii[step - 1]?.forEach((radius, joint) => {
    pen.beginPath();
    pen.arc(...project(moment.forecast[step - 1][joint]), radius * view.scale, 0, 2 * Math.PI);
    pen.fill();
  });
  const onFloor = (x, y) => [view.centre[0] + x, view.centre[1] + y, view.floor];
  const grid = [-2, -1, 0, 1, 2].flatMap((m) => [
    [onFloor(m, -2), onFloor(m, 2)],
    [onFloor(-2, m), onFloor(2, m)],
  ]);
  lines(grid, "#ced4da", 1);
  body(moment.history[present + Math.min(step, 0)], "#222222");
  if (step > 0) {
    body(moment.truth[step - 1], "#1c7ed6");
    body(moment.forecast[step - 1], "#e8590c");
  }
  clock.textContent = `${step > 0 ? "+" : ""}${(step / 25).toFixed(2)} s`;
}

function choose(index) {
  moment = data.moments[index];
  [...list.children].forEach((button, i) => button.setAttribute("aria-pressed", i === index));
  const points = [moment.history, moment.forecast, moment.truth].flat(2).filter((p) => p[0] !== null);
  const bound = (pick) => [0, 1, 2].map((axis) => pick(...points.map((point) => point[axis])));
  const [low, high] = [bound(Math.min), bound(Math.max)];
  view.centre = low.map((value, axis) => (value + high[axis]) / 2);
  view.scale = canvas.height / (Math.hypot(...high.map((value, axis) => value - low[axis])) + 0.8);
  view.floor = Math.min(...moment.history.at(-1).map((point) => point[2])) - 0.08;
  Object.assign(slider, { min: 1 - moment.history.length, max: moment.forecast.length });
  slider.value = playing ? slider.min : slider.max;
  draw();
}

function setPlaying(on) {
  playing = on;
  playButton.textContent = on ? "Pause" : "Play";
}

data.moments.forEach(({ error, person, time }, index) => {
  const button = list.appendChild(document.createElement("button"));
  button.textContent = `${Math.round(1000 * error)} mm: ${person}, at ${time.toFixed(1)} s`;
  button.onclick = () => choose(index);
});

if (data.moments.length) {
  choose(0);
  playButton.onclick = () => setPlaying(!playing);
  slider.oninput = () => {
    setPlaying(false);
    draw();
  };
  canvas.onpointermove = ({ buttons, movementX, movementY }) => {
    if (!buttons) return;
    view.yaw -= movementX / 150;
    view.pitch = Math.max(-1.5, Math.min(1.5, view.pitch + movementY / 150));
    draw();
  };
  setInterval(() => {
    if (!playing) return;
    slider.value = slider.value === slider.max ? slider.min : Number(slider.value) + 1;
    draw();
  }, 80);
}
