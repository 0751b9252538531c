import type { Operation } from "../../store/operations.js";
import type { Job } from "../port/job.js";

/** Marks the new messages that directly follow the job's own update and have its very body, as most do. */
export function sharingBodies(operations: Operation[], { id, message: { body } }: Job): Operation[] {
  let followsJob = false;
  for (const each of operations) {
    if (each.op === "update") followsJob = each.id === id && !each.optional;
    else if (each.op === "delete") followsJob = false;
    else if (each.op === "insert" && followsJob && Buffer.compare(each.body, body) === 0)
      each.parentsBodyLength = body.length;
  }
  return operations;
}
