// The kernels that work from a batch's index. They are one module, so that they share it.
export { classify } from './classify';
export { enclose } from './enclose';
export { findEnds } from './field-ends';
export { hashRows } from './hash';
export { hmacFields } from './hmac';
export { screen } from './screen';
export { writeTuples } from './tuples';
