import type { Page } from '@playwright/test';

const TIMEOUT_MS = 240_000;

/**
 * Playwright's locators run a large script in the page, whose tasks would be attributed to Pleat. These functions use
 * only a CSS selector and `textContent`.
 */
export function createPageDriver(page: Page) {
  /** Waits until the element has been painted, and returns that time with the element's centre. */
  const waitForElement = (selector: string, text = '', isPresent = true) =>
    page.evaluate(
      async ({ selector, text, isPresent, timeoutMs }) => {
        const findElement = () =>
          [...document.querySelectorAll(selector)].findLast((element) => element.textContent.includes(text));
        const deadline = Date.now() + timeoutMs;
        do {
          if (Date.now() > deadline)
            throw new Error(`Timed out waiting for ${selector} ${text}: ${document.body.textContent}`);
          await new Promise(requestAnimationFrame);
        } while (Boolean(findElement()) !== isPresent);
        // It was found at the start of a frame, and a timer runs after that frame.
        await new Promise((resolve) => setTimeout(resolve));
        const { x = 0, y = 0, width = 0, height = 0 } = findElement()?.getBoundingClientRect() ?? {};
        return { at: Date.now(), x: x + width / 2, y: y + height / 2 };
      },
      { selector, text, isPresent, timeoutMs: TIMEOUT_MS },
    );
  return {
    waitForElement,
    waitForRemoval: (selector: string, text?: string) => waitForElement(selector, text, false),
    async click(selector: string, text?: string) {
      const { x, y } = await waitForElement(selector, text);
      await page.mouse.click(x, y);
    },
  };
}
