// Polls the loader, and fills in the page.

import { barChart, lineChart, shareBar } from "./charts.js";
import { clock, count, dim, duration, element, percent, rate, table } from "./text.js";

const LISTED_PARTITIONS = 100;
const POINTS_IN_RATE = 5;
const TONES = { starting: "warn", loading: "good", stalled: "bad", retrying: "bad", stopping: "warn" };

// What has not changed is left alone, so that a reader can select it.
function fill(id, ...children) {
  const old = document.getElementById(id);
  const made = old.cloneNode();
  made.append(...children);
  if (!made.isEqualNode(old)) old.replaceChildren(...made.childNodes);
}

const alerts = { status: [], stats: [] };

function warn(kind, ...shown) {
  alerts[kind] = shown;
  fill("alerts", ...Object.values(alerts).flat().map(([text, age = ""]) => element("p", `alert ${age}`, text)));
}

function showState(word, tone) {
  fill("state", word[0].toUpperCase() + word.slice(1));
  document.getElementById("state").className = `state ${tone}`;
  document.title = `${word}: ${document.getElementById("job").textContent}`;
}

function figure(title, value, remark, tone = "") {
  return element("div", "card", dim(title), element("strong", tone, value), dim(remark));
}

function partitions(all, hasTopics) {
  if (!all.length) return [dim("This loader has none at the moment.")];
  const sorted = all.toSorted((a, b) => b.lag_seconds - a.lag_seconds || b.lag_messages - a.lag_messages);
  const row = (it) => [
    (hasTopics ? `${it.topic} ` : "") + it.partition.replace(/^shardId-0*(?=.)/, "shard "),
    it.committed.length > 20 ? `…${it.committed.split(".")[0].slice(-8)}` : it.committed,
    count(it.lag_messages),
    duration(it.lag_seconds),
  ];
  const more = all.length > LISTED_PARTITIONS ? [dim(`and ${count(all.length - LISTED_PARTITIONS)} more`)] : [];
  return [table(["Partition", "Committed", "Lag", "Behind"], sorted.slice(0, LISTED_PARTITIONS).map(row)), ...more];
}

function showStatus(status) {
  const { state, last_fault: fault, trend, loaded, rejected, lag_messages: lag } = status;
  const since = (time) => duration((Date.parse(status.at) - Date.parse(time)) / 1000);
  fill("job", `${status.topics.join(", ")} → ${status.table}`);
  showState(state, TONES[state]);
  document.body.classList.remove("stale");
  const shown = state === "stalled" ? [["Messages are waiting, but nothing commits. Look for locks on the tables."]] : [];
  if (fault && state === "retrying") shown.push([fault.message]);
  else if (fault) shown.push([`Last fault, ${since(fault.at)} ago: ${fault.message}`, "past"]);
  warn("status", ...shown);
  const isKnown = status.lag_seconds != null;
  const recent = trend.slice(-POINTS_IN_RATE);
  const speed = recent.reduce((sum, it) => sum + it.rate / recent.length, 0);
  const commit = status.last_commit ? `last commit ${since(status.last_commit)} ago` : "no commit yet";
  fill(
    "figures",
    figure("Rate", `${rate(speed)}/s`, commit),
    figure("Behind", isKnown ? duration(status.lag_seconds) : "–", lag == null ? "" : `${count(lag)} messages`),
    figure("Loaded", count(loaded), `in this run of ${since(status.started_at)}`),
    figure("Rejected", count(rejected), `${percent(rejected / (status.documents || 1))} of this run`, rejected ? "bad" : ""),
  );
  const series = (key) => trend.filter((it) => it[key] != null).map((it) => [Date.parse(it.at), it[key]]);
  const charts = [["Messages a second", "rate", rate], ["Time behind", "lag_seconds", duration]];
  if (lag != null) charts.push(["Lag in messages", "lag_messages", count]);
  fill("trends", ...charts.map(([title, key, spell]) => lineChart(title, series(key), spell)));
  fill("partitions", ...partitions(status.partitions, status.topics.length > 1));
}

function value(text) {
  return Object.assign(element("code", "", text === "" ? '""' : text), { title: text });
}

function column(it) {
  return element(
    "div",
    "card",
    element("div", "ends", element("h3", "", it.name), element("span", "dim", it.type)),
    dim(`${percent(it.density)} filled, ${count(it.distinct)} distinct`),
    it.min == null ? null : element("p", "dim range", value(it.min), element("span", "", "to"), value(it.max)),
    ...it.frequent.map((each) => shareBar(value(each.value), each.share)),
    ...it.unlisted.map((each) => shareBar(element("span", "dim", each.value), each.share)),
  );
}

function reject(it) {
  const place = `${clock(it.rejected_at)}, ${it.topic} ${it.partition}, offset ${it.offset}`;
  return element("div", "reject", element("p", "", it.reason), it.payload && element("code", "", it.payload), dim(place));
}

function showStats({ history, table: rows, rejects, expectations, problems, taken_at: time }) {
  const or = (shown, words) => (shown?.length ? shown : [dim(shown ? words : "They cannot be read.")]);
  const reason = (it) => shareBar(element("span", "", it.reason), it.share, `${count(it.count)} (${percent(it.share)})`);
  const violations = expectations.map((it) => [it.name, it.action, count(it.violations_today), count(it.violations)]);
  warn("stats", ...problems.map((problem) => [problem]));
  fill("written", ...history.charts.map(barChart));
  fill("columns-basis", rows ? `from ${rows.basis}` : "");
  fill("columns", ...or(rows?.columns.map(column), "None yet."));
  fill("rejects-basis", rejects?.sampled_rows ? `from ${rejects.basis}` : "");
  fill("reasons", ...or(rejects?.reasons.map(reason), "None."));
  fill("latest", ...or(rejects?.latest.map(reject), "None."));
  const titles = ["Expectation", "Action", "Today (UTC)", "In total"];
  fill("violations", violations.length ? table(titles, violations) : dim("The job has no expectations."));
  fill("footer", `Rows written, rejects, violations and columns cover all runs, as of ${clock(time)}.`);
}

function showSilence() {
  showState("no answer", "bad");
  document.body.classList.add("stale");
  warn("status", ["The loader does not answer. These are the last figures that it gave."]);
}

// A tab that nobody looks at asks nothing of the database.
async function poll(path, seconds, show, fail, isWanted = () => true) {
  try {
    if (isWanted()) {
      const answer = await fetch(path, { signal: AbortSignal.timeout(6000 * seconds) });
      if (answer.ok) show(await answer.json());
      else fail(await answer.text());
    }
  } catch {
    fail();
  }
  setTimeout(poll, 1000 * seconds, path, seconds, show, fail, isWanted);
}

poll("api/status", 2, showStatus, showSilence);
poll("api/stats", 5, showStats, (why) => why && warn("stats", [`No new statistics: ${why}`]), () => !document.hidden);
