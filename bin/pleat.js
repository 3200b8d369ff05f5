#!/usr/bin/env node
// Starts the pleat command, or with `--with-node TOOL…` a development tool, under a supported Node version. This file
// must also run on an unsupported version, so it is plain JavaScript with no dependencies.
import module from 'node:module';

// `import` would also initialize the lazy exports of these modules, which slows start-up.
const require = module.createRequire(import.meta.url);
const { spawn, spawnSync } = require('node:child_process');
const { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } = require('node:fs');
const { homedir } = require('node:os');
const { delimiter, dirname, join } = require('node:path');

/** better-sqlite3 crashes on older versions. */
const MIN_NODE_VERSION = { major: 22, minor: 14 };
const DOWNLOADED_NODE_MAJOR = 24;
const IS_WINDOWS = process.platform === 'win32';

const ROOT = join(import.meta.dirname, '..');

const args = process.argv.slice(2);
/** Another agent runs `pleat hook`, and treats a non-zero exit status as an error. */
const shouldAlwaysExitZero = args[0] === 'hook' && !args.includes('--install') && !args.includes('--uninstall');

function exitWithError(text) {
  console.error(`pleat: ${text}`);
  process.exit(shouldAlwaysExitZero ? 0 : 1);
}

function getCacheDirectory() {
  if (process.platform === 'darwin') return join(homedir(), 'Library', 'Caches', 'pleat');
  if (IS_WINDOWS) return join(process.env.LOCALAPPDATA || homedir(), 'pleat', 'Cache');
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'pleat');
}

function ensureCondaNode() {
  const link = join(getCacheDirectory(), `node-${DOWNLOADED_NODE_MAJOR}`);
  const node = join(link, IS_WINDOWS ? 'node.exe' : 'bin/node');
  if (existsSync(node)) return node;

  const versionError = `Node ${process.versions.node} is older than the ${MIN_NODE_VERSION.major}.${MIN_NODE_VERSION.minor} that Pleat needs`;
  const advice = `Install Node ${DOWNLOADED_NODE_MAJOR} from https://nodejs.org and try again.`;
  if (spawnSync('micromamba', ['--version']).error) exitWithError(`${versionError}. ${advice}`);
  console.error(
    `pleat: ${versionError}. Fetching conda-forge's Node ${DOWNLOADED_NODE_MAJOR} into ${dirname(link)}, this once.`,
  );

  // Each process installs into a unique directory and then links to it, so a partial installation is never visible.
  mkdirSync(dirname(link), { recursive: true });
  const installDirectory = mkdtempSync(`${link}-`);
  const [root, prefix] = [join(installDirectory, 'downloads'), join(installDirectory, 'env')];
  const create = ['create', '-qy', '-r', root, '-p', prefix, '--override-channels', '-c', 'conda-forge'];
  const { status, stderr } = spawnSync('micromamba', [...create, `nodejs=${DOWNLOADED_NODE_MAJOR}`], {
    encoding: 'utf8',
  });
  rmSync(status === 0 ? root : installDirectory, { recursive: true, force: true });
  if (status !== 0) exitWithError(`micromamba could not fetch Node.\n${stderr.trim()}\n${advice}`);
  try {
    // A cache cleaner can leave a dangling symbolic link.
    if (!existsSync(node)) rmSync(link, { force: true });
    symlinkSync(prefix, link, 'junction');
  } catch (error) {
    if (!existsSync(node)) throw error;
    rmSync(installDirectory, { recursive: true, force: true });
  }
  return node;
}

/** Spawns `command`, forwards signals to it, and exits with its exit status or signal. */
function runChildProcess(command, commandArgs, options) {
  const child = spawn(command, commandArgs, options);
  // A Windows console signals the child directly, and `kill` would terminate it without a graceful shutdown.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => IS_WINDOWS || child.kill(signal));
  child.on('error', (error) => exitWithError(`Cannot start ${command}: ${error.message}`));
  child.on('exit', (status, signal) => {
    if (shouldAlwaysExitZero || !signal) process.exit(shouldAlwaysExitZero ? 0 : status);
    process.removeAllListeners(signal);
    process.exitCode = 1;
    process.kill(process.pid, signal);
  });
}

/** Returns the script behind a devDependency's command. On Windows npm's shim is a batch file, which needs a shell. */
function findToolScript(tool) {
  const readManifest = (directory) => JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8'));
  for (const name of Object.keys(readManifest(ROOT).devDependencies)) {
    const directory = join(ROOT, 'node_modules', name);
    const { bin } = existsSync(directory) ? readManifest(directory) : {};
    const script = (typeof bin === 'string' ? { [name]: bin } : bin)?.[tool];
    if (script) return join(directory, script);
  }
  throw new Error(`No installed devDependency provides ${tool}. Run \`npm ci\` first.`);
}

function runTool(node, [tool, ...toolArgs]) {
  if (node !== process.execPath) process.env.PATH = dirname(node) + delimiter + process.env.PATH;
  runChildProcess(node, tool === 'node' ? toolArgs : [findToolScript(tool), ...toolArgs], { stdio: 'inherit' });
}

function runCommand() {
  const entry = join(ROOT, 'out', 'main', 'cli.js');
  if (!existsSync(entry)) exitWithError('Pleat is not built yet. Run `npm run build` first.');
  // SIGKILL cannot be forwarded. Without this handler, the turn would continue after the launcher is killed.
  process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
  process.channel?.unref();
  if (shouldAlwaysExitZero) process.on('exit', () => (process.exitCode = 0));
  module.enableCompileCache(join(getCacheDirectory(), 'compiled'));
  require(entry);
}

try {
  const [major, minor] = process.versions.node.split('.').map(Number);
  const isNodeSupported =
    major > MIN_NODE_VERSION.major || (major === MIN_NODE_VERSION.major && minor >= MIN_NODE_VERSION.minor);
  if (args[0] === '--with-node') {
    runTool(isNodeSupported ? process.execPath : ensureCondaNode(), args.slice(1));
  } else if (isNodeSupported) {
    runCommand();
  } else {
    // PATH is unchanged, so that the agent's commands use the user's Node.
    runChildProcess(ensureCondaNode(), process.argv.slice(1), { stdio: ['inherit', 'inherit', 'inherit', 'ipc'] });
  }
} catch (error) {
  exitWithError(error.message);
}
