// Windows and BizTalk know an encoding by the number of its code page.

/** The code pages whose usual name does not hold their number. */
const NAMES: Record<string, string | undefined> = {
  932: "shift_jis",
  936: "gbk",
  949: "euc-kr",
  950: "big5",
  1200: "utf-16le",
  1201: "utf-16be",
  10000: "macintosh",
  20127: "us-ascii",
  20866: "koi8-r",
  21866: "koi8-u",
  50220: "iso-2022-jp",
  51932: "euc-jp",
  51949: "euc-kr",
  54936: "gb18030",
  65001: "utf-8",
};

/** The code pages of DOS that iconv-lite has and the Encoding Standard lacks, as `withCodePageNamed` spells them. */
export const isDosCodePage = (name: string): boolean => /^cp(437|720|737|775|85[02578]|86[0-59])$/.test(name);

/** The usual name for a label such as `1252`, `cp850` or `IBM437`. Any other label is only put into lower case. */
export function withCodePageNamed(label: string): string {
  const name = label.trim().toLowerCase();
  const digits = /^(?:cp|ibm|windows)?-?(\d+)$/.exec(name)?.[1];
  if (digits === undefined) return name;
  const page = Number(digits);
  if (page >= 28591 && page <= 28606) return `iso-8859-${page - 28590}`;
  return NAMES[page] ?? (page === 874 || (page >= 1250 && page <= 1258) ? `windows-${page}` : `cp${page}`);
}
