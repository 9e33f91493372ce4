// What page_data.c writes, and the form in which the other modules read it.

/**
 * The stacks as one kind of frames shows them. Node 0 is the root.
 * @typedef {object} ViewData
 * @property {string} name
 * @property {{name: string[], full_name: string[], file: string[], colour: string[], source: string[],
 *   line: number[], variants: number[], rank: number[]}} frames
 * @property {number[]} node_parent_distance how far before the node its parent is
 * @property {number[]} node_frame
 * @property {number[]} sample_node
 */

/**
 * @typedef {object} ProcessData
 * @property {string} id
 * @property {string} host
 * @property {string} command
 * @property {number} pid
 * @property {number} start_ns
 * @property {number} end_ns
 * @property {number} recorded_ns
 * @property {boolean} complete
 */

/**
 * A saved profile without its stacks; see docs/formats.md.
 * @typedef {object} ProfileData
 * @property {number} base_s
 * @property {ProcessData[]} processes
 * @property {{uuid: string, name: string, memory?: number}[]} gpus
 * @property {string[]} strings
 * @property {number[][]} label_sets
 * @property {{start_ms: number[], width_ms: number[], coverage: number[]}} buckets
 * @property {{bucket: number[], labels: number[]}} samples
 * @property {Record<string, {unit: string, value: number[]}>} metrics
 * @property {{min: number[], max: number[], sum_of_squares: number[], bins_used: number[], bin: number[], bin_count: number[]}} durations
 * @property {{busy: Series, paused: Series, "peak-memory": Series, "peak-reserved": Series,
 *   states: Series & {state: number[]}}} series
 */

/** @typedef {{bucket: number[], labels: number[], value: number[]}} Series */

/**
 * @typedef {object} FindingData
 * @property {string} title
 * @property {string} line
 * @property {string} source that line's text, or ""
 * @property {number} row that line's, or -1
 * @property {string} stake
 * @property {string} share
 * @property {boolean} is_set_aside its time is
 * @property {string} evidence
 * @property {string} advice
 * @property {string} metric
 */

/**
 * @typedef {object} PageData
 * @property {string} metric
 * @property {Record<string, {title: string, subject: number, isLevel: boolean}>} metric_infos
 * @property {string[][]} state_names by state, without and with waits
 * @property {string} phase the one to show at first: "steady" or "all"
 * @property {string} phase_key the label of what is set aside
 * @property {number} steps of all GPUs, or 0
 * @property {string} steps_text
 * @property {string} products_text
 * @property {string} running_text
 * @property {import("./now.js").NowData} now empty unless the page is live
 * @property {string} memory_text
 * @property {string} set_aside
 * @property {string} no_findings
 * @property {FindingData[]} findings
 * @property {boolean} tasks_lead
 * @property {number[]} sample_part what it is to its task; empty if there are no tasks
 * @property {{task: string, file: string, line: number}[]} submitters
 * @property {string} sharing a sentence, or ""
 * @property {string} group
 * @property {string} notes
 * @property {number} start_ms Unix time
 * @property {number} end_ms
 * @property {string[]} losses
 * @property {string} estimate the notice of estimates, with "{}" for the coverage
 * @property {string} side_key
 * @property {{value: string, name: string, losses: string[], estimate: string, coverage: number}[]} sides
 *   two in a diff, and otherwise none
 * @property {{table: string, name: string, file: string, source: string, full_name?: string}[]} rows
 * @property {string[]} efficiency_parts their names
 * @property {number[][]} efficiencies a sample, its shape's row or -1, and those parts
 * @property {{gpu: string, bandwidth: number, peaks: Record<string, number>}} roofs in a nanosecond
 * @property {number[]} sample_line a row, or -1
 * @property {number[]} sample_leaf
 * @property {number[]} sample_site
 * @property {number[]} sample_layer empty if there are no modules
 * @property {number[]} sample_backward 1 if it is of a backward pass; empty if none is
 * @property {number[]} sample_collective 1 if it is a collective's kernel or bytes; empty without such bytes
 * @property {number[]} sample_subject
 * @property {number[]} sample_scales 1 if it is scaled up where coverage is below 1; empty in an exact profile
 * @property {number[]} sample_use whose doing its time is; empty if there are no ranks to compare
 * @property {{job?: string, run: string}[]} attempts the starts of jobs, within which ranks are compared
 * @property {number[]} sample_attempt empty unless there are several
 * @property {number[]} sample_mpi how much of a gap was spent in MPI
 * @property {[number, number][]} nests a range's row, and the nest that it is within or -1
 * @property {number[]} sample_nest its innermost, or -1
 * @property {ViewData} view
 * @property {ProfileData} profile
 */

/**
 * @typedef {object} Metric
 * @property {string} name
 * @property {string} title
 * @property {string} unit
 * @property {number} subject
 * @property {boolean} isLevel its values are changes, which add up to it from the start
 * @property {ArrayLike<number>} values by sample
 */

/** @typedef {{from: number, to: number}} Range In milliseconds since recording began, without `to`. */

/** What a sample counts, as in stackmerge/model/vocabulary.h. */
export const SUBJECT = { work: 0, call: 1, gap: 2, range: 3 };
/** As in stackmerge/analysis/attribution/time_use.h. */
export const USE = { none: 0, work: 1, idle: 2, oneOff: 3, queued: 4, collective: 5 };
/** As in stackmerge/analysis/attribution/tasks.h. */
export const PART = { own: 0, transfer: 1, spill: 2, between: 3, run: 4 };
export const TASK_KEY = "task";
/** By subject: the metric that its durations add up to. */
export const TIME_METRICS = ["gpu-time", "host-time", "idle", "range-time"];

export class Model {
  /** @param {PageData} page */
  constructor(page) {
    const { profile } = page;
    this.page = page;
    this.profile = profile;
    this.samples = profile.samples;
    this.count = profile.samples.bucket.length;
    this.isDiff = page.sides.length > 0;
    this.isFolded = "folded" in profile.metrics;
    this.length = page.end_ms - page.start_ms;
    /** What to add to the profile's own times. */
    this.shift = profile.base_s * 1000 - page.start_ms;
    this.zeros = new Float64Array(this.count);
    this.metrics = Object.keys(page.metric_infos)
      .filter((name) => name in profile.metrics)
      .map((name) => this.metric(name));
    this.subjects = page.sample_subject;
    const times = TIME_METRICS.map((name) => profile.metrics[name]?.value ?? this.zeros);
    /** By sample: its time and its count, whatever it is of. */
    this.ns = new Float64Array(this.count);
    this.calls = Float64Array.from(this.metric("count").values);
    this.bytes = this.metric("bytes").values;

    /** @type {Map<string, string>[]} */
    this.labelSets = profile.label_sets.map((set) => {
      const labels = new Map();
      for (let i = 0; i < set.length; i += 2)
        labels.set(profile.strings[set[i]], profile.strings[set[i + 1]]);
      return labels;
    });
    /** By label set: 1 for a diff's later side. */
    this.sides = Uint8Array.from(this.labelSets, (labels) =>
      Number(this.isDiff && labels.get(page.side_key) === page.sides[1].value),
    );
    /** By label set. */
    this.isSetAside = this.labelSets.map((labels) => labels.has(page.phase_key));
    this.setsAside = this.samples.labels.some((set) => this.isSetAside[set]);
    /** By label set: its process and GPU. */
    this.lanes = this.labelSets.map((labels) => `${labels.get("process")}\0${labels.get("gpu")}`);
    /** @type {(Range | null)[]} */
    this.buckets = profile.buckets.start_ms.map((start, i) => {
      const width = profile.buckets.width_ms[i];
      return width ? { from: start + this.shift, to: start + this.shift + width } : null;
    });
    /** By bucket. */
    this.coverages = profile.buckets.coverage;
    this.hasEstimates = this.coverages.some((coverage) => coverage < 1);
    /** By sample: where its histogram begins. */
    this.firstBins = new Int32Array(this.count + 1);
    for (let i = 0; i < this.count; i++) {
      this.firstBins[i + 1] = this.firstBins[i] + profile.durations.bins_used[i];
      this.ns[i] = times[this.subjects[i]][i];
      for (let at = this.firstBins[i]; this.subjects[i] !== SUBJECT.work && at < this.firstBins[i + 1]; at++)
        this.calls[i] += profile.durations.bin_count[at];
    }
    /** By sample: its place in the page's efficiencies, and its shape's row. Each is -1 for none. */
    this.efficiencyPlaces = new Int32Array(this.count).fill(-1);
    this.shapes = new Int32Array(this.count).fill(-1);
    for (const [place, [sample, shape]] of page.efficiencies.entries()) {
      this.efficiencyPlaces[sample] = place;
      this.shapes[sample] = shape;
    }
    this.processes = new Map(profile.processes.map((process) => [process.id, process]));
    this.gpuNames = new Map(profile.gpus.map((gpu) => [gpu.uuid, gpu.name]));
  }

  /**
   * A metric that the profile lacks is zero throughout.
   * @param {string} name
   * @returns {Metric}
   */
  metric(name) {
    const { metric_infos: infos, metric: initial } = this.page;
    const known = Object.hasOwn(infos, name) ? name : initial;
    const found = this.profile.metrics[known];
    return {
      name: known,
      ...infos[known],
      unit: found?.unit ?? "1",
      values: found?.value ?? this.zeros,
    };
  }

  /**
   * A label's value, as a person would name it. "" stands for samples without the label.
   * @param {string} key
   * @param {string} value
   */
  labelText(key, value) {
    const process = key === "process" && this.processes.get(value);
    if (process) return `pid ${process.pid} on ${process.host}`;
    if (key === "gpu" && this.gpuNames.has(value))
      return `${this.gpuNames.get(value)} (${value.slice(0, 12)})`;
    return value || `[no ${key}]`;
  }
}

/**
 * The map's value for the key, which is `fresh` if it had none.
 * @template Key, Value
 * @param {Map<Key, Value>} map
 * @param {Key} key
 * @param {Value} fresh
 */
export function entryOf(map, key, fresh) {
  if (!map.has(key)) map.set(key, fresh);
  return /** @type {Value} */ (map.get(key));
}
