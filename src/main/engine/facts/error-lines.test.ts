import { expect, test } from 'vitest';
import { extractFailureLines } from './error-lines.ts';

const NODE_OUTPUT = `✖ adds tax (1ms)
ℹ tests 2
ℹ fail 1
✖ failing tests:
test at cart.test.js:4:1
✖ adds tax (1ms)
  AssertionError [ERR_ASSERTION]: Expected values to be strictly equal:
  100 !== 120
      at TestContext.<anonymous> (file:///repo/cart.test.js:5:10)
      at Test.run (node:internal/test_runner/test:1106:25) {
    code: 'ERR_ASSERTION',
    actual: 100,
    expected: 120,
  }`;
const JEST_OUTPUT = `FAIL src/cart.test.js
  ● cart › adds tax
    expect(received).toBe(expected) // Object.is equality
    Expected: 120
    Received: 100
    > 5 |   expect(total).toBe(120);
      at run (node_modules/jest-circus/index.js:1:1)
      at Object.toBe (src/cart.test.js:5:17)
  ● cart › rounds
    Expected: 1
Tests:       2 failed, 2 total`;
const VITEST_OUTPUT = ` FAIL  cart.test.ts > adds tax
AssertionError: expected { Object (total) } to deeply equal { Object (total) }
- Expected
+ Received
  {
-   "total": 120,
+   "total": 100,
  }
 ❯ cart.test.ts:5:17
      Tests  1 failed (1)`;
const PYTEST_OUTPUT = `____ test_tax ____
>       assert total() == 120
E       assert 100 == 120
tests/test_cart.py:5: AssertionError
1 failed in 0.01s`;
const CARGO_OUTPUT = `test adds_tax ... FAILED
thread 'adds_tax' panicked at src/cart.rs:5:9:
assertion \`left == right\` failed
  left: 100
 right: 120
test result: FAILED. 0 passed; 1 failed`;
const TESTIFY_OUTPUT = `--- FAIL: TestTax (0.00s)
    cart_test.go:5:
        Error Trace:	/repo/cart_test.go:5
        Error:      	Not equal:
                    	expected: 120
                    	actual  : 100
FAIL`;

test.each([
  ['node', NODE_OUTPUT, 'cart.test.js:5'],
  ['jest', JEST_OUTPUT, 'cart.test.js:5'],
  ['vitest', VITEST_OUTPUT, 'cart.test.ts:5'],
  ['pytest', PYTEST_OUTPUT, 'test_cart.py:5'],
  ['cargo', CARGO_OUTPUT, 'cart.rs:5'],
  ['testify', TESTIFY_OUTPUT, 'cart_test.go:5'],
])(
  "the excerpt of %s's failed assertion has the test, expected and actual values, file and line",
  (_, output, location) => {
    const excerpt = extractFailureLines(output).join('\n').toLowerCase();
    for (const text of ['tax', '120', '100', location]) expect(excerpt).toContain(text);
    expect(excerpt).not.toMatch(/node_modules|node:internal/);
  },
);
