/** About what a message's ids, times and index entries take. */
export const ROW_BYTES = 300;

/**
 * The size of a new message. Its meta counts twice, because the promoted values in it are stored again as search terms.
 * Its history and its routing failure report are added as they come.
 */
export const sizeOf = (metaLength: number, bodyLength: number, failure: string | null | undefined): number =>
  ROW_BYTES + 2 * metaLength + bodyLength + (failure ? Buffer.byteLength(failure) : 0);
