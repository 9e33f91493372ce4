// Runs the trace processor that Perfetto's UI carries, giving it the little it needs of a browser's worker.
// usage: node trace_processor.mjs UI_FOLDER < a TraceProcessorRpcStream > another
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";

const release = join(
  process.argv[2],
  readdirSync(process.argv[2]).find((name) => /^v\d/.test(name)),
);

class LocalRequest {
  open(_method, name) {
    this.response = readFileSync(join(release, name));
  }
  send() {}
}

const worker = { location: { href: "file:///" } };
const globals = {
  self: worker,
  WorkerGlobalScope: Object,
  XMLHttpRequest: LocalRequest,
  process: undefined,
  console: new console.Console(process.stderr),
};
const source = readFileSync(join(release, "engine_bundle.js"), "utf8");
new Function(...Object.keys(globals), source)(...Object.values(globals));

const port = { postMessage: (reply) => process.stdout.write(reply) };
worker.onmessage({ data: port });
const requests = await buffer(process.stdin);
port.onmessage({ data: requests });
