/** A code above 0 is a flow's own; one below 0 is a broker's. */
export interface DialogError {
  code: number;
  description: string;
}

export interface Ending {
  error?: DialogError;
}
