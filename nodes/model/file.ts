/** A file that a source has read. */
export interface IncomingFile {
  name: string;
  path: string;
  bytes: Buffer;
  /** Identifies this drop of the file, so that it is stored once however often it is offered. */
  key: string;
}
