// The parameters of an address, which anybody may have typed. A reader takes the text of one, and
// returns its value, or undefined if it is not valid.

export const text = (given) => given;

export const oneOf = (choices) => (given) => (choices().includes(given) ? given : undefined);

export const number = (given) => (Number.isFinite(+given) && +given >= 0 ? +given : undefined);

export const wholeNumber = (least, most = Number.MAX_SAFE_INTEGER) => (given) =>
  Number.isInteger(+given) && +given >= least && +given <= most ? +given : undefined;

export const order = oneOf(() => ["asc", "desc"]);

export const PAGING = { offset: wholeNumber(0), limit: wholeNumber(1, 500) };

/** The valid parameters, and a list of the others as they were written. */
export function readParameters(given, readers = {}) {
  const parameters = {};
  const ignored = [];
  for (const [name, written] of Object.entries(given)) {
    if (written === "") continue;
    const value = Object.hasOwn(readers, name) ? readers[name](written) : undefined;
    if (value === undefined) ignored.push(`${name}=${written}`);
    else parameters[name] = value;
  }
  return { parameters, ignored };
}
