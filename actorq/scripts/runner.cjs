// Runs one script. Its one argument is a descriptor that holds the job as JSON.
// The process ends as Node.js always does: when no timer, request or other work is pending.
"use strict";

const { randomUUID } = require("node:crypto");
const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const vm = require("node:vm");

// A header's env may replace any global.
const { console, process, fetch: nativeFetch } = globalThis;
const FETCH_TIMEOUT_MS = 30_000;

function readJob() {
  const descriptor = Number(process.argv.pop());
  const job = JSON.parse(fs.readFileSync(descriptor, "utf8"));
  fs.closeSync(descriptor);
  for (const [keys, digits] of job.bigIntegers) {
    const last = keys.pop();
    keys.reduce((value, key) => value[key], job.parameters)[last] = BigInt(digits);
  }
  return job;
}

function exactJson(value) {
  const mark = randomUUID();
  const text = JSON.stringify(value, (_, item) => (typeof item === "bigint" ? mark + item : item));
  return text.replace(new RegExp(`"${mark}(-?\\d+)"`, "g"), "$1");
}

function isSendable(body) {
  const kinds = [ArrayBuffer, Blob, FormData, URLSearchParams];
  const isBytes = ArrayBuffer.isView(body) || body[Symbol.asyncIterator];
  return typeof body === "string" || isBytes || kinds.some((kind) => body instanceof kind);
}

// The standard fetch, with what go-job's adds: {url}, JSON bodies, a timeout and headers.getAll.
async function fetch(resource, options = {}) {
  if (resource?.url && !(resource instanceof Request)) {
    [resource, options] = [resource.url, { ...resource, ...options }];
  }
  const { timeout, ...init } = options ?? {};
  if (init.body != null && !isSendable(init.body)) {
    init.body = exactJson(init.body);
    init.headers = new Headers(init.headers);
    if (!init.headers.has("content-type")) init.headers.set("content-type", "application/json");
  }
  const limit = AbortSignal.timeout(timeout > 0 ? Math.ceil(timeout) : FETCH_TIMEOUT_MS);
  init.signal = init.signal ? (AbortSignal.any?.([init.signal, limit]) ?? init.signal) : limit;
  const response = await nativeFetch(resource, init);
  const getAll = (name) => [...response.headers].filter(([key]) => key === name.toLowerCase()).map(([, value]) => value);
  Object.defineProperty(response.headers, "getAll", { value: getAll });
  return response;
}

function define(name, value) {
  Object.defineProperty(globalThis, name, { value, writable: true, configurable: true, enumerable: true });
}

function setGlobals(job, filename) {
  const module = { exports: {}, filename };
  const ours = {
    fetch,
    module,
    exports: module.exports,
    require: Object.assign(createRequire(filename), { main: module }),
    params: job.parameters,
    __filename: filename,
    __dirname: path.dirname(filename),
  };
  for (const [name, value] of Object.entries(ours)) define(name, value);
  // Whoever enqueues must not be able to replace `require` or `fetch`. Such a parameter is still in `params`.
  for (const [name, value] of Object.entries(job.parameters)) if (!(name in globalThis)) define(name, value);
  for (const name of job.envNames) define(name, process.env[name]);
}

function fail(error) {
  // Only the script's own frames, so that the end of the output, which the job keeps, says what happened.
  const isOurs = (line) => /^\s+at /.test(line) && (line.includes("node:") || line.includes(__filename));
  const text = require("node:util").inspect(error).split("\n");
  console.error(text.filter((line) => !isOurs(line)).join("\n"));
  process.exit(1);
}

function main() {
  const job = readJob();
  const filename = path.resolve(job.filename);
  process.argv[1] = filename;
  setGlobals(job, filename);
  // Otherwise process.exit drops what a full pipe has not yet taken, which is the end that the job keeps.
  for (const stream of [process.stdout, process.stderr]) stream._handle?.setBlocking?.(true);
  process.on("uncaughtException", (error) => {
    if (process.listenerCount("uncaughtException") === 1) fail(error);
  });
  process.on("unhandledRejection", fail);

  // In an async function, so that `await` works at the top. On the same line, so that line numbers hold.
  const source = `(async function () {${job.body.replace(/^(\n*)#!/, "$1//")}\n})`;
  const importModuleDynamically = vm.constants?.USE_MAIN_CONTEXT_DEFAULT_LOADER;
  const script = vm.runInThisContext(source, { filename, importModuleDynamically });
  const stranded = () => fail(new Error("The script awaits a promise that nothing can settle."));
  process.once("beforeExit", stranded);
  script.call(globalThis).then(() => process.off("beforeExit", stranded), fail);
}

main();
