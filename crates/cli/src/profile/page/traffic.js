// The heat map and the message sizes, for the chosen kind of traffic.

const TRAFFIC = ["Point-to-point", "Inside collectives", "One-sided"];
const HEAT = { left: 40, top: 20, scaleHeight: 44, groups: Math.ceil(job.size / job.group), pitch: 1, cells: [] };

const chosenKinds = (byKind) => (byId("traffic").value === "all" ? byKind.flat() : byKind[byId("traffic").value]);

function heatColour(share) {
  const stops = [[198, 222, 246], [66, 146, 214], [92, 60, 170], [200, 40, 90]];
  const at = share * (stops.length - 1);
  const low = Math.min(Math.floor(at), stops.length - 2);
  return `rgb(${stops[low].map((value, channel) => Math.round(value + (stops[low + 1][channel] - value) * (at - low)))})`;
}

function drawHeat() {
  const { left, top, groups } = HEAT;
  const measure = Number(byId("measure").value);
  HEAT.cells = [];
  for (const rank of job.ranks) {
    for (const [to, messages, volume] of chosenKinds(rank.peers)) {
      const index = Math.floor(rank.rank / job.group) * groups + to;
      const cell = (HEAT.cells[index] ??= [index, 0, 0]);
      cell[1] += messages;
      cell[2] += volume;
    }
  }
  const used = HEAT.cells.filter((cell) => cell[measure] > 0);
  const highest = most(used, (cell) => cell[measure]);
  const lowest = used.reduce((least, cell) => Math.min(least, cell[measure]), highest);
  // A scale of at least a factor of ten keeps near-equal cells alike.
  const floor = Math.min(lowest, Math.max(highest / 10, 1));
  const show = measure === 1 ? (value) => count(Math.round(value)) : bytes;

  const room = Math.max(1, Math.min(byId("heat").clientWidth - left, 520, 96 * groups));
  const pitch = (HEAT.pitch = room >= groups ? Math.floor(room / groups) : room / groups);
  const [side, gap] = [pitch * groups, pitch >= 8 ? 1 : 0];
  const pen = penFor(byId("heat"), top + side + HEAT.scaleHeight);
  pen.fillStyle = theme("track");
  pen.fillRect(left, top, side - gap, side - gap);
  for (const cell of used) {
    const share = highest > floor ? Math.log(cell[measure] / floor) / Math.log(highest / floor) : 1;
    const [x, y] = [left + (cell[0] % groups) * pitch, top + Math.floor(cell[0] / groups) * pitch];
    pen.fillStyle = heatColour(share);
    pen.fillRect(x, y, pitch - gap, pitch - gap);
    if (pitch >= 56) label(pen, show(cell[measure]), x + pitch / 2, y + pitch / 2, "center", share > 0.35 ? "#fff" : "#111");
  }
  for (let group = 0; group < groups; group += labelStep(pitch, 30)) {
    label(pen, group * job.group, left - 6, top + (group + 0.5) * pitch, "right");
    label(pen, group * job.group, left + (group + 0.5) * pitch, top - 9, "center");
  }
  if (!used.length) return label(pen, "None.", left, top + side + 18, "left");
  for (let x = 0; x < 240; x++) {
    pen.fillStyle = heatColour(highest > floor ? x / 239 : 1);
    pen.fillRect(left + x, top + side + 12, 1, 10);
  }
  label(pen, show(floor), left, top + side + 33, "left");
  label(pen, show(highest), left + 240, top + side + 33, "right");
}

function describeCell(x, y) {
  const [to, from] = [x - HEAT.left, y - HEAT.top].map((offset) => Math.floor(offset / HEAT.pitch));
  if (Math.min(to, from) < 0 || Math.max(to, from) >= HEAT.groups) return null;
  const members = (group) =>
    rankList(Array.from({ length: job.group }, (_, at) => group * job.group + at).filter((rank) => rank < job.size));
  const [, messages, volume] = HEAT.cells[from * HEAT.groups + to] ?? [0, 0, 0];
  return `${members(from)} to ${members(to)}\n${bytes(volume)} in ${counted(messages, "message")}`;
}

function showSizes() {
  const rows = gather((rank) => chosenKinds(rank.sizes), (size) => size[0])
    .map((parts) => [parts[0][0], sum(parts, (part) => part[1]), sum(parts, (part) => part[2])])
    .sort((one, other) => one[0] - other[0]);
  const bar = (row, column) => coloured("bar", "#4292d6", row[column] / most(rows, (other) => other[column]));
  const name = (size) => (size <= 2 ? bytes(size) : `over ${bytes(2 ** (size - 2))}, up to ${bytes(2 ** (size - 1))}`);
  byId("sizes-hint").textContent = `${byId("traffic").selectedOptions[0].text}, as chosen for the heat map.`;
  showTable("sizes", 1, ["Size", "Messages", "", "Data", ""],
    rows.map((row) => [name(row[0]), count(row[1]), bar(row, 1), bytes(row[2]), bar(row, 2)]));
}

function showTraffic() {
  drawHeat();
  showSizes();
}

byId("traffic").append(new Option("All traffic", "all"), ...TRAFFIC.map((name, kind) => new Option(name, kind)));
byId("traffic").onchange = byId("measure").onchange = showTraffic;
explain(byId("heat"), describeCell);
keepDrawn(showTraffic);
