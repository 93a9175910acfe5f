// The two drawings with a row for each rank: the timeline, and the time in MPI.

const AXIS_HEIGHT = 24;
const rowPitch = (rows, height) => Math.min(28, Math.max(Math.floor(height / rows), Math.min(1, 2048 / rows)));
const rowGap = (pitch) => (pitch >= 16 ? 4 : pitch >= 6 ? 1 : 0);
const rankTitle = (rank) => `rank ${rank.rank}: ${rank.program} on ${rank.host}`;

const lanes = [...Array(job.size).keys()].flatMap((number) => {
  const rank = recordOf.get(number);
  const threads = rank ? most(rank.spans, (span) => span.lane) + 1 : 1;
  const name = (lane) => (threads > 1 ? `${number} thread ${lane}` : `${number}`);
  const rows = Array.from({ length: threads }, (_, lane) => ({ name: name(lane), rank, spans: [] }));
  rank?.spans.forEach((span) => rows[span.lane].spans.push(span));
  return rows;
});
const LEFT = 12 + 6.5 * most(lanes, (lane) => Math.max(lane.name.length, 4));
const view = { from: 0, to: job.duration || 1, pitch: rowPitch(lanes.length, 520), dragFrom: null };
const plotWidth = () => Math.max(1, Math.floor(byId("timeline").clientWidth - LEFT));
const timeAt = (x) => view.from + ((x - LEFT) / plotWidth()) * (view.to - view.from);

// For each pixel and shade, the part of the pixel's time that was spent in calls of that shade.
function coverage(spans, width) {
  const [cover, scale] = [new Float32Array(width * COLOURS.length), width / (view.to - view.from)];
  for (const { start, len, busy, call } of spans) {
    const [from, to] = [(start - view.from) * scale, (start + len - view.from) * scale];
    for (let x = Math.max(0, Math.floor(from)); x < Math.min(width, to); x++) {
      cover[x * COLOURS.length + call.shade] += (Math.min(to, x + 1) - Math.max(from, x)) * (busy / (len || 1));
    }
  }
  return cover;
}

function drawLane(pen, spans, y, height, width) {
  const cover = coverage(spans, width);
  let run = { x: 0, shade: 0, alpha: 0 };
  for (let x = 0; x <= width; x++) {
    let [shade, total] = [0, 0];
    for (let other = 0; other < COLOURS.length && x < width; other++) {
      total += cover[x * COLOURS.length + other];
      if (cover[x * COLOURS.length + other] > cover[x * COLOURS.length + shade]) shade = other;
    }
    const alpha = total ? 0.12 + (0.88 * Math.round(Math.min(total, 1) * 16)) / 16 : 0;
    if (shade === run.shade && alpha === run.alpha) continue;
    Object.assign(pen, { fillStyle: COLOURS[run.shade], globalAlpha: run.alpha });
    pen.fillRect(Math.round(LEFT) + run.x, y, x - run.x, height);
    run = { x, shade, alpha };
  }
  pen.globalAlpha = 1;
  if (height < 14) return;
  const place = (at) => Math.min(width, Math.max(0, ((at - view.from) * width) / (view.to - view.from)));
  for (const span of spans.filter((span) => span.count === 1 && place(span.start + span.len) - place(span.start) > 50)) {
    const text = span.call.name + (span.flags & UNFINISHED ? ", never returned" : "");
    const fits = pen.measureText(text).width + 10 < place(span.start + span.len) - place(span.start);
    if (fits) label(pen, text, LEFT + place(span.start) + 5, y + height / 2, "left", "#fff");
  }
}

// Draws the ground and the name of each row, and has `drawRow` fill it.
function drawRows(pen, names, pitch, width, drawRow) {
  const [track, step, height] = [theme("track"), labelStep(pitch, 18), pitch - rowGap(pitch)];
  names.forEach((name, row) => {
    pen.fillStyle = track;
    pen.fillRect(Math.round(LEFT), row * pitch, width, height);
    drawRow(row, row * pitch, height);
    if (row % step === 0) label(pen, name, LEFT - 8, Math.max(6, row * pitch + height / 2), "right");
  });
}

function drawTimeline() {
  const bottom = lanes.length * view.pitch;
  const [pen, width] = [penFor(byId("timeline"), bottom + AXIS_HEIGHT), plotWidth()];
  drawRows(pen, lanes.map((lane) => lane.name), view.pitch, width,
    (row, y, height) => drawLane(pen, lanes[row].spans, y, height, width));
  timeAxis(pen, LEFT, width, bottom, view.from, view.to);
}

function describeSpan(x, y) {
  const lane = lanes[Math.floor(y / view.pitch)];
  if (!lane?.rank || x < LEFT) return null;
  const [from, to] = [timeAt(x - 1), timeAt(x + 1)];
  const near = lane.spans.filter((span) => span.start <= to && span.start + span.len >= from);
  if (!near.length) return `${rankTitle(lane.rank)}\nnot in MPI`;
  const span = near.reduce((best, span) => (span.busy > best.busy ? span : best));
  const name = span.call.name + (span.flags & MIXED ? " and others" : "") + (span.subject ? ` on ${subjectName(span.subject)}` : "");
  const length = span.count > 1 ? `${count(span.count)} calls, ${time(span.busy)} of ${time(span.len)}` : time(span.len);
  return `${rankTitle(lane.rank)}\n${name}\n${length} from ${time(span.start)}${span.flags & UNFINISHED ? ", never returned" : ""}`;
}

function zoom(from, to) {
  view.from = Math.max(0, from);
  view.to = Math.max(view.from + 100, Math.min(job.duration, to));
  drawTimeline();
}

function allowZooming() {
  const canvas = byId("timeline");
  const widen = (share) => zoom(view.from - share * (view.to - view.from), view.to + share * (view.to - view.from));
  byId("zoom-in").onclick = () => widen(-0.25);
  byId("zoom-out").onclick = () => widen(0.5);
  byId("zoom-all").onclick = canvas.ondblclick = () => zoom(0, job.duration);
  const dragged = (event) => [view.dragFrom, event.offsetX].sort((one, other) => one - other);
  let picture;
  canvas.onpointerdown = (event) => {
    view.dragFrom = event.offsetX;
    picture = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (view.dragFrom === null) return;
    const [pen, [left, right]] = [canvas.getContext("2d"), dragged(event)];
    pen.putImageData(picture, 0, 0);
    pen.fillStyle = "rgb(128 128 128 / 40%)";
    pen.fillRect(left, 0, right - left, lanes.length * view.pitch);
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => {
    const [left, right] = dragged(event);
    if (view.dragFrom !== null && event.type === "pointerup" && right - left > 3) zoom(timeAt(left), timeAt(right));
    else drawTimeline();
    view.dragFrom = null;
  };
}

const rankPitch = rowPitch(job.size, 520);

function drawRanks() {
  const bottom = job.size * rankPitch;
  const [pen, width] = [penFor(byId("by-rank"), bottom + AXIS_HEIGHT), plotWidth()];
  const scale = width / (job.duration || 1);
  drawRows(pen, [...Array(job.size).keys()], rankPitch, width, (number, y, height) => {
    const rank = recordOf.get(number);
    if (!rank) return;
    // Where threads overlap, their calls share the rank's time in MPI.
    const shrink = rank.inMpi / (sum(rank.calls, (call) => call.time) || 1);
    let x = Math.round(LEFT);
    COLOURS.forEach((colour, shade) => {
      const len = sum(rank.calls, (call) => (call.shade === shade ? call.time : 0)) * shrink * scale;
      pen.fillStyle = colour;
      pen.fillRect(x, y, len, height);
      x += len;
    });
    const [share, isFull] = [percent(rank.inMpi, rank.last - rank.first), x > LEFT + width - 50];
    if (height >= 12) label(pen, share, x + (isFull ? -6 : 6), y + height / 2, isFull ? "right" : "left", isFull ? "#fff" : undefined);
  });
  timeAxis(pen, LEFT, width, bottom, 0, job.duration || 1);
}

function describeRank(_, y) {
  const rank = recordOf.get(Math.floor(y / rankPitch));
  if (!rank) return null;
  const top = [...rank.calls].sort((one, other) => other.time - one.time).slice(0, 8);
  const lines = top.map((call) => `${call.name}: ${time(call.time)} in ${counted(call.count, "call")}`);
  return [rankTitle(rank), `${time(rank.inMpi)} of ${time(rank.last - rank.first)} in MPI`, ...lines].join("\n");
}

allowZooming();
explain(byId("timeline"), describeSpan);
explain(byId("by-rank"), describeRank);
keepDrawn(drawTimeline);
keepDrawn(drawRanks);
