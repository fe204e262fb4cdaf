// Draws in 3D on a 2D canvas, in metres with z up. There is no perspective, so a sphere is a circle.
class Stage {
  centre = [0, 0, 1];
  span = 4; // metres across the shorter side

  // `angles` holds yaw and pitch, and may be shared. Dragging changes them, and calls `redraw`.
  constructor(canvas, edges, angles, redraw) {
    Object.assign(this, { canvas, edges, angles, pen: canvas.getContext("2d") });
    let last;
    canvas.onpointerdown = (event) => (last = event);
    canvas.onpointermove = (event) => {
      if (!event.buttons || !last) return;
      angles.yaw -= (event.clientX - last.clientX) / 150;
      angles.pitch = Math.max(0, Math.min(1.57, angles.pitch + (event.clientY - last.clientY) / 150));
      last = event;
      redraw();
    };
  }

  // The centre and diameter of a sphere around the points.
  static around(points) {
    const bound = (pick) => [0, 1, 2].map((i) => points.reduce((m, p) => pick(m, p[i]), points[0][i]));
    const [low, high] = [bound(Math.min), bound(Math.max)];
    return {
      centre: low.map((value, i) => (value + high[i]) / 2),
      span: Math.hypot(...high.map((value, i) => value - low[i])),
    };
  }

  get scale() {
    return Math.min(this.canvas.width, this.canvas.height) / this.span;
  }

  project(point) {
    const [x, y, z] = point.map((value, axis) => value - this.centre[axis]);
    const { yaw, pitch } = this.angles;
    const right = x * Math.cos(yaw) + y * Math.sin(yaw);
    const up = z * Math.cos(pitch) + (y * Math.cos(yaw) - x * Math.sin(yaw)) * Math.sin(pitch);
    return [this.canvas.width / 2 + right * this.scale, this.canvas.height / 2 - up * this.scale];
  }

  clear() {
    this.pen.clearRect(0, 0, this.canvas.width, this.canvas.height);
  }

  lines(segments, color, width, dashed = false) {
    const { pen } = this;
    Object.assign(pen, { strokeStyle: color, lineWidth: width, lineCap: "round" });
    pen.setLineDash(dashed ? [width, 2 * width] : []);
    pen.beginPath();
    for (const [from, to] of segments.filter((ends) => !ends.flat().includes(null))) {
      pen.moveTo(...this.project(from));
      pen.lineTo(...this.project(to));
    }
    pen.stroke();
  }

  body(pose, ...look) {
    this.lines(this.edges.map((edge) => edge.map((joint) => pose[joint])), ...look);
  }

  // As one shape, so that they are no darker where they overlap.
  spheres(centres, radii, color) {
    const { pen } = this;
    pen.fillStyle = color;
    pen.beginPath();
    radii.forEach((radius, index) => {
      const at = this.project(centres[index]);
      pen.moveTo(...at);
      pen.arc(...at, Math.abs(radius) * this.scale, 0, 2 * Math.PI);
    });
    pen.fill();
  }

  // A grid that stays fixed to the frame. Returns its spacing in metres.
  floor(height, width) {
    const step = 10 ** Math.max(0, Math.ceil(Math.log10(this.span / 30)));
    const count = Math.ceil((0.6 * this.span) / step);
    const [x, y] = this.centre.map((value) => Math.round(value / step));
    const at = (i, j) => [(x + i) * step, (y + j) * step, height];
    const grid = Array.from({ length: 2 * count + 1 }, (_, i) => i - count).flatMap((i) => [
      [at(i, -count), at(i, count)],
      [at(-count, i), at(count, i)],
    ]);
    this.lines(grid, "#dee2e6", width);
    return step;
  }
}
