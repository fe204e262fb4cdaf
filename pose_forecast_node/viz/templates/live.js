// Polls for the newest state and draws it. A frozen picture would pass for a live one, so whatever
// is older than STALE is not drawn. Ages count from when we asked, and so include the network.
const STALE = 0.5; // seconds
const PERIOD = 40; // milliseconds
const ROBOT_RANGE = 10; // metres from the people, beyond which the view leaves the robot out
const UPRIGHT = { z: (p) => p, y: ([x, y, z]) => [x, -z, y], "-y": ([x, y, z]) => [x, z, -y] };
const ui = Object.fromEntries([...document.querySelectorAll("[id]")].map((e) => [e.id, e]));
const stage = new Stage(ui.stage, [], { yaw: 0.3, pitch: 0.5 }, () => {});
const shot = { span: 6, floor: 0 };
let state = { note: "" };
let askedAt = -Infinity;
let step = 25;

const elapsed = () => (performance.now() - askedAt) / 1000;
const fresh = (part) => (state[part]?.age + elapsed() < STALE ? state[part].value : undefined);
const upright = (points) => points.map(UPRIGHT[ui.up.value]);
const highest = (points) => points.reduce((top, point) => (point[2] > top[2] ? point : top));
const distance = (a, b) => Math.hypot(...a.map((value, axis) => value - b[axis]));

async function poll() {
  const asked = performance.now();
  try {
    const response = await fetch("state", { signal: AbortSignal.timeout(3000) });
    [state, askedAt] = [await response.json(), asked];
    setTimeout(poll, asked + PERIOD - performance.now());
  } catch {
    setTimeout(poll, 500); // the viewer may be started again
  }
}

function whyNotLive() {
  if (state.note) return state.note;
  if (elapsed() >= STALE) return "The viewer does not answer. Is pose-forecast still running?";
  if (!state.forecast) return "No forecasts are arriving. Is the node running, and does it have input?";
  const age = (state.forecast.age + elapsed()).toFixed(1);
  return `The last forecast came ${age} s ago. The node has stopped, or cannot see. People may be there.`;
}

function headline(people) {
  const lost = people.filter((person) => person.lost).length;
  if (!people.length) return "Live: nobody is there.";
  return `Live: ${people.length - lost} in view${lost ? `, ${lost} lost` : ""}.`;
}

// Eases towards a view of all the points, and cuts to it when they are far off.
function follow(points) {
  if (!points.length) return;
  const { centre, span } = Stage.around(points);
  const wanted = Math.max(3.5, span + 0.8);
  const cut = distance(centre, stage.centre) > shot.span / 2 || span > 1.2 * shot.span;
  const ease = (from, to, rate) => (cut ? to : from + rate * (to - from));
  const lowest = points.reduce((low, point) => Math.min(low, point[2]), Infinity) - 0.08;
  stage.centre = stage.centre.map((value, axis) => ease(value, centre[axis], 0.06));
  shot.span = ease(shot.span, wanted, wanted > shot.span ? 0.15 : 0.02);
  shot.floor = ease(shot.floor, lowest, lowest < shot.floor ? 0.3 : 0.01);
}

function label(text, at, color) {
  const [x, y] = stage.project(at);
  const font = `bold ${13 * devicePixelRatio}px system-ui, sans-serif`;
  Object.assign(stage.pen, { fillStyle: color, font, textAlign: "center" });
  stage.pen.fillText(text, x, y - 12 * devicePixelRatio);
}

function drawPerson({ id, lost, unseenFor, present, poses }) {
  const [now, color, width] = [upright(present), lost ? "#6741d9" : "#222222", 3 * devicePixelRatio];
  if (!lost) {
    const path = poses.slice(0, step).map(upright);
    const steps = path.slice(1).flatMap((pose, k) => pose.map((point, j) => [path[k][j], point]));
    stage.lines(steps, "#adb5bd", devicePixelRatio);
    stage.body(path.at(-1), "#d9480f", width);
  }
  stage.body(now, color, width, lost);
  const unseen = lost || unseenFor > 0.2 ? `: ${lost ? "lost" : "hidden"} for ${unseenFor.toFixed(1)} s` : "";
  label(`${id}${unseen}`, highest(now), color);
}

function drawBase([ahead, left, , place]) {
  const color = "#1864ab";
  const corner = (x, y) => place.map((value, axis) => value + x * ahead[axis] + y * left[axis]);
  const corners = upright([corner(0.35, 0), corner(-0.2, 0.22), corner(-0.2, -0.22)]);
  stage.lines(corners.map((point, i) => [corners.at(i - 1), point]), color, 4 * devicePixelRatio);
  label("base", upright([place])[0], color);
}

function draw() {
  const forecast = state.note ? undefined : fresh("forecast");
  const inFrame = (part) => (forecast && part?.frame === forecast.frame ? part : undefined);
  const [arm, base, scale] = [inFrame(fresh("arm")), inFrame(fresh("base")), fresh("scale")];
  const people = forecast?.people ?? [];
  const [status, speed] = [forecast ? headline(people) : "Not live.", Math.round(100 * scale)];
  document.body.className = forecast ? "live" : "";
  if (ui.status.textContent !== status) document.title = ui.status.textContent = status;
  ui.detail.textContent =
    (forecast ? `Frame: ${forecast.frame || "unnamed"}.` : whyNotLive()) +
    (scale === undefined ? "" : ` Speed scale: ${speed}%.`);

  const bodies = upright(people.flatMap((person) => [...person.present, ...person.poses[step - 1]]));
  const robot = upright([...(arm?.centres ?? []), ...(base?.axes.slice(3) ?? [])]);
  const near = (point) => !bodies.length || bodies.some((other) => distance(point, other) < ROBOT_RANGE);
  follow([...bodies, ...robot.filter(near)]);
  stage.span = shot.span / 2 ** Number(ui.zoom.value);
  stage.edges = state.edges;
  const [width, height] = [ui.stage.clientWidth, ui.stage.clientHeight].map((n) => n * devicePixelRatio);
  Object.assign(ui.stage, { width, height }); // which also clears it
  if (!forecast) return;

  ui.grid.textContent = `The grid is ${stage.floor(shot.floor, devicePixelRatio)} m.`;
  for (const { lost, poses, radii } of people) {
    stage.spheres(upright(poses[step - 1]), radii[step - 1], lost ? "#6741d920" : "#d9480f20");
  }
  const paint = scale === undefined ? "#1864ab" : `hsl(${1.2 * speed} 70% 40%)`;
  if (arm) stage.spheres(upright(arm.centres), arm.radii, paint);
  if (arm) label("arm", highest(upright(arm.centres)), paint);
  if (base) drawBase(base.axes);
  people.forEach(drawPerson);
}

// Whatever is typed becomes one of the 25 steps, and what is no number changes nothing.
for (const input of [ui.ahead, ui.slider]) {
  input.oninput = () => {
    step = Math.max(1, Math.min(25, Math.round(25 * input.valueAsNumber))) || step;
    (input === ui.ahead ? ui.slider : ui.ahead).value = step / 25;
  };
}
ui.ahead.onchange = ui.ahead.onblur = () => (ui.ahead.value = step / 25);
ui.stage.onwheel = (event) => {
  event.preventDefault();
  ui.zoom.value = Number(ui.zoom.value) - 0.1 * Math.sign(event.deltaY);
};
document.onvisibilitychange = draw; // timers are slowed while a tab is hidden
setInterval(draw, PERIOD);
poll();
