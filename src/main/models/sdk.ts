// Named re-exports let the bundler tree-shake the rest of this dynamically imported package.
export { jsonSchema, streamText } from 'ai';
