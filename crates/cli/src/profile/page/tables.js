// The parts of the page that are text.

function showHeader() {
  document.title = `MPI profile: ${job.command}`;
  byId("command").textContent = job.command;
  const shares = job.ranks.map((rank) => rank.inMpi / (rank.last - rank.first || 1));
  const range = `${percent(1 - most(shares, (share) => 1 - share), 1)} to ${percent(most(shares, (share) => share), 1)}`;
  const lifetimes = sum(job.ranks, (rank) => rank.last - rank.first);
  const sizes = job.ranks.flatMap((rank) => rank.sizes.flat());
  const figures = [
    ["Ranks", count(job.size), `on ${counted(new Set(job.ranks.map((rank) => rank.host)).size || 1, "host")}`],
    [job.simulation ? "Simulated time" : "Duration", time(job.duration), "from the first call"],
    ["Time in MPI", percent(sum(job.ranks, (rank) => rank.inMpi), lifetimes), shares.length ? `${range} by rank` : ""],
    ["Calls", count(sum(calls, (call) => sum(call.parts, (part) => part.count))), `of ${counted(calls.length, "function")}`],
    ["Data moved", bytes(sum(sizes, (size) => size[2])), `in ${counted(sum(sizes, (size) => size[1]), "message")}`],
  ];
  for (const [name, value, detail] of figures) {
    byId("figures").append(element("div", "", element("span", "", name), element("b", "", value), element("span", "", detail)));
  }
  const entries = calls.slice(0, PALETTE.length).map((call) => call.name);
  if (calls.length > PALETTE.length) entries.push("all others");
  for (const legend of document.querySelectorAll(".legend")) {
    legend.append(...entries.map((name, shade) => element("span", "", coloured("swatch", COLOURS[shade]), name)));
  }
}

function showFailure() {
  const placesOf = (rank) => {
    const stuck = rank.spans.filter((span) => span.flags & UNFINISHED);
    const places = stuck.map(({ call, subject }) => `in ${call.name}${subject ? ` on ${subjectName(subject)}` : ""}`);
    return [...new Set(places.length ? places : ["between calls"])].map((place) => ({ place, rank: rank.rank }));
  };
  const lines = gather((rank) => (rank.isCutShort ? placesOf(rank) : []), (row) => row.place)
    .map((rows) => `${rankList(rows.map((row) => row.rank))} ended ${rows[0].place}`);
  const texts = [job.failure, lines.join("\n")].filter(Boolean);
  byId("failure").append(...texts.map((text) => element("pre", "", text)));
  byId("failure").hidden = !texts.length;
}

function showCalls() {
  const total = sum(calls, (call) => call.time);
  const heads = ["Call", "", "Share", "Time", "Calls", "Mean", "Longest", "Least on a rank", "Most on a rank"];
  showTable("by-call", 2, heads, calls.map(({ name, time: spent, parts }) => {
    const made = sum(parts, (part) => part.count);
    const sorted = [...parts].sort((one, other) => one.time - other.time);
    const onRank = (part) => `${time(part.time)} (rank ${part.rank})`;
    return [
      name, coloured("bar", COLOURS[parts[0].shade], spent / calls[0].time), percent(spent, total), time(spent),
      count(made), time(spent / (made || 1)), time(most(parts, (part) => part.longest)),
      onRank(sorted[0]), onRank(sorted.at(-1)),
    ];
  }));
}

function showAlgorithms() {
  const range = (rows, column, show) => {
    const least = rows.reduce((least, row) => Math.min(least, row[column][0]), Infinity);
    return [...new Set([least, most(rows, (row) => row[column][1])].map(show))].join(" to ");
  };
  const rows = gather((rank) => rank.algorithms, (row) => row.slice(0, 2))
    .map((rows) => [rows[0][0] || "all others", rows[0][1], count(sum(rows, (row) => row[2])), range(rows, 3, bytes), range(rows, 4, count)]);
  showTable("algorithms", 2, ["Operation", "Algorithm", "Runs", "Size", "Ranks"], rows.sort());
}

function showSubjects() {
  const rows = gather((rank) => rank.subjects, ({ kind, name, ranks }) => [kind, name, ranks])
    .map((parts) => ({ ...parts[0], count: sum(parts, (part) => part.count), time: sum(parts, (part) => part.time) }))
    .sort((one, other) => other.time - one.time)
    .map((row) => [subjectName(row), row.kind ? count(row.ranks) : "", count(row.count), time(row.time)]);
  showTable("subjects", 1, ["Name", "Ranks", "Calls", "Time"], rows);
}

function showLinks() {
  if (!job.simulation) return;
  const { seconds, busiest_links: links } = job.simulation;
  byId("network").hidden = false;
  showTable("links", 2, ["Link", "", "Load", "Busy", "Data", "Bandwidth"], links.map((link) => [
    link.name, coloured("bar", PALETTE[0], link.bytes / link.bandwidth / seconds),
    percent(link.bytes / link.bandwidth, seconds), percent(link.busy_seconds, seconds), bytes(link.bytes),
    `${bytes(link.bandwidth)}/s`,
  ]));
}

function showNotes() {
  const note = (text) => byId("notes").append(element("li", "", text));
  const noteRanks = (holds, text) => {
    const ranks = job.ranks.filter(holds).map((rank) => rank.rank);
    if (ranks.length) note(text(rankList(ranks)));
  };
  const silent = [...Array(job.size).keys()].filter((rank) => !recordOf.has(rank));
  if (silent.length) note(`Nothing is known of ${rankList(silent)}: MPI was never opened there.`);
  noteRanks((rank) => rank.isCutShort, (ranks) =>
    `MPI was never closed on ${ranks}. Time there runs to the end of the job, and so does a call that never returned.`);
  const grain = time(most(job.ranks, (rank) => rank.grain));
  noteRanks((rank) => rank.grain, (ranks) => {
    byId("merged").textContent = `Short calls are merged into spans of up to ${grain}.`;
    return `On the timeline of ${ranks}, neighbouring calls were merged into spans of up to ${grain}, coloured by the ` +
      "call that led in time. Longer calls and each rank's last 16 are exact. Merging changes no count or total.";
  });
  noteRanks((rank) => rank.untimed, (ranks) =>
    `${counted(sum(job.ranks, (rank) => rank.untimed), "call")} on ${ranks} had no time taken: too many were under way at once.`);
  noteRanks((rank) => rank.subjects.some((subject) => !subject.kind), (ranks) =>
    `Only the first 255 names of communicators and windows have rows on ${ranks}; the rest are "all others".`);
  if (job.group > 1) note(`Each row and column of the heat map sums ${job.group} consecutive ranks.`);
  if (!byId("notes").children.length) note("Nothing. Every call is on the timeline by itself.");
}

[showHeader, showFailure, showCalls, showAlgorithms, showLinks, showSubjects, showNotes].forEach((show) => show());
