/** Expands a leading `~` to `home`, as a shell does. */
export const expandHome = (path: string, home: string) => path.replace(/^~(?=$|[\\/])/, () => home);
