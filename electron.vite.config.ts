import { deepStrictEqual, ok } from 'node:assert';
import { runInThisContext } from 'node:vm';
import tailwindcss from '@tailwindcss/vite';
import react from '@vitejs/plugin-react';
import { defineConfig } from 'electron-vite';
import type { Plugin } from 'vite';

/**
 * devDependencies are bundled, which makes the command start sooner, and their licences travel with them.
 * A package is a dependency only when it needs its own files or a native module at run time.
 */
const license = { fileName: 'licenses.md' };

/**
 * Importing one of Node's own modules reads each of its exports, and so loads all that they would load on demand, such
 * as Web Crypto and the HTTP client. `require` does not.
 */
const markAsCommonJs: Plugin = {
  name: 'mark-as-commonjs',
  generateBundle() {
    this.emitFile({ type: 'asset', fileName: 'package.json', source: '{ "type": "commonjs" }\n' });
  },
};

/** The price catalogue opens with one huge literal, which loads sooner as JSON than as code. */
const pricesAsJson: Plugin = {
  name: 'prices-as-json',
  transform: {
    filter: { id: /genai-prices/ },
    handler(code) {
      const [first] = this.parse(code).body;
      const literal = first?.type === 'VariableDeclaration' && first.declarations[0]?.init;
      ok(literal && literal.type === 'ArrayExpression', 'The catalogue no longer opens with its data.');
      const data = runInThisContext(code.slice(literal.start, literal.end));
      const json = JSON.stringify(data);
      deepStrictEqual(JSON.parse(json), data, 'The catalogue is no longer plain data.');
      return `${code.slice(0, literal.start)}JSON.parse(${JSON.stringify(json)})${code.slice(literal.end)}`;
    },
  },
};

export default defineConfig({
  main: {
    plugins: [markAsCommonJs, pricesAsJson],
    build: {
      license,
      // The command runs under the user's Node, not Electron's.
      target: 'node22.14',
      rolldownOptions: {
        input: {
          index: 'src/main/hosts/desktop/index.ts',
          cli: 'src/main/hosts/cli/index.ts',
          'import-worker': 'src/main/importers/sync/import-worker.ts',
        },
        // Chunks lie beside the entries, so that paths.ts finds the app from any of them.
        output: { format: 'cjs', strict: true, entryFileNames: '[name].js', chunkFileNames: '[name]-[hash].js' },
      },
    },
  },
  // A sandboxed preload must be CommonJS.
  preload: { build: { rolldownOptions: { output: { format: 'cjs' } } } },
  renderer: {
    plugins: [react(), tailwindcss()],
    build: { license, minify: true, chunkSizeWarningLimit: 2000, assetsInlineLimit: 0 },
  },
});
