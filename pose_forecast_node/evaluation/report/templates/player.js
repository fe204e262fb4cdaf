// Plays the worst moments together. At rest, and on paper, each shows the end of its second.
const [slider, clock, playButton] = ["frame", "time", "play"].map((id) => document.getElementById(id));
const angles = { yaw: 0.5, pitch: 0.35 };
let timer;

const stages = [...document.querySelectorAll(".moment canvas")].map((canvas, index) => {
  const { history, truth, radii, forecasts } = data.moments[index];
  const points = [history, truth, ...forecasts.map((forecast) => forecast.poses)].flat(2);
  const { centre, span } = Stage.around(points.filter((point) => point[0] !== null));
  const margin = Math.min(1, Math.max(0.2, ...radii.flat()));
  return Object.assign(new Stage(canvas, data.edges, angles, draw), { centre, span: span + margin });
});

function draw() {
  const step = Number(slider.value);
  stages.forEach((stage, index) => {
    const { history, truth, radii, forecasts } = data.moments[index];
    const [own, ...others] = forecasts;
    stage.clear();
    stage.floor(Math.min(...history.at(-1).map((point) => point[2])) - 0.08, 1.5);
    stage.spheres(own.poses[step - 1], radii[step - 1] ?? [], `${own.color}22`);
    stage.body(history.at(Math.min(step, 0) - 1), step > 0 ? "#adb5bd" : "#222222", 4);
    if (step <= 0) return;
    for (const other of others) stage.body(other.poses[step - 1], other.color, 1.5);
    stage.body(truth[step - 1], "#1864ab", 5, true);
    stage.body(own.poses[step - 1], own.color, 5);
  });
  clock.textContent = `${step > 0 ? "+" : ""}${(step / 25).toFixed(2)} s`;
}

function advance() {
  slider.value = slider.value === slider.max ? slider.min : Number(slider.value) + 1;
  draw();
}

function setPlaying(on) {
  clearInterval(timer);
  timer = on ? setInterval(advance, 80) : undefined;
  playButton.textContent = on ? "Pause" : "Play";
  draw();
}

playButton.onclick = () => setPlaying(!timer);
slider.oninput = () => setPlaying(false);
window.onbeforeprint = () => {
  slider.value = slider.max;
  setPlaying(false);
};
draw();
