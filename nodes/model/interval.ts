/** A port's recent throughput is counted, and charted in the sidebar, in intervals of this length. */
export const INTERVAL_SECONDS = 10;

/** What a port finished in one interval. */
export type Interval = [delivered: number, failed: number];
