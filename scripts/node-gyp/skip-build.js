#!/usr/bin/env node
// A package with prebuilt binaries sets `gypfile: false`, but npm omits that field from the lockfile and so runs
// `node-gyp rebuild` on it anyway, which needs Python. npm finds this script first, and it honours the field.
import { readFileSync } from 'node:fs';

const { name, gypfile } = JSON.parse(readFileSync('package.json', 'utf8'));
if (gypfile !== false) {
  console.error(
    `${name} must be compiled, but Pleat must install with only Node. Use a package with prebuilt binaries.`,
  );
  process.exitCode = 1;
}
