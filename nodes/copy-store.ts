#!/usr/bin/env node
import { messageOf } from "./model/failure.js";
import { copyStore } from "./store/copy.js";
import { addressOf, type Address } from "./store/postgres/address.js";

const USAGE = `Usage: esb-copy-store FILE URL

Copies the stopped SQLite store FILE into the empty PostgreSQL store at URL, such as
postgres://user@host:5432/database. The password is taken from PGPASSWORD.`;

function targetAt(url: string): Address {
  try {
    return addressOf(url);
  } catch (error) {
    throw new Error(`the second argument ${messageOf(error)}`);
  }
}

async function main([path, url, ...rest]: string[]): Promise<number> {
  if (path === undefined || url === undefined || rest.length > 0) {
    console.error(USAGE);
    return 2;
  }
  try {
    const address = targetAt(url);
    const { messages, records } = await copyStore(path, address);
    console.log(`Copied ${messages} messages and ${records} records to ${address.label}.`);
    return 0;
  } catch (error) {
    console.error(`esb-copy-store: ${messageOf(error)}.`);
    return 1;
  }
}

void main(process.argv.slice(2)).then((code) => (process.exitCode = code));
