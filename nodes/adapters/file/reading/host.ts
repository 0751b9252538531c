import type { IncomingFile } from "../../../model/file.js";

export interface OfferedFile extends IncomingFile {
  /** The message that was made of this file before its writer had finished. */
  supersedes?: string;
}

/** What a folder source needs from its port. */
export interface FolderHost {
  nodeId: string;
  userDir: string;
  maxBytes: number;
  /**
   * Stores the file durably, unless `key` is already stored, and gives the message's id. Gives the reason instead if the
   * port will not take this file. Rejects while the store is away.
   */
  store(file: OfferedFile): Promise<string | { refusal: string }>;
  /**
   * The file is gone for good. Another instance may have read it just before, so a store that instances share has to
   * honour the key a while longer. No later file has the same key.
   */
  forget(key: string): Promise<void>;
  warn(text: string): void;
  /** What is wrong with the folder, on each change; undefined when it has recovered. */
  problem(text: string | undefined): void;
}
