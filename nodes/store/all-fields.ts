// Code that passes a value on field by field drops, without a word, a field that is added to its type later. With these
// types it stops compiling instead.

/** For code that builds a `T`: it has to give every field, the optional ones too. */
export type AllFields<T> = { [Field in keyof Required<T>]: T[Field] };

/** For code that reads a `T`: it accepts one only while `Handled` names every field. */
export type WithOnly<T, Handled extends keyof T> = Pick<T, Handled> & { [Field in Exclude<keyof T, Handled>]?: never };
