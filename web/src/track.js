/** The recent readings of one stream, in order of time. Its arrays grow to fit a window, and are reused. */
export class Track {
  /** Whole microseconds. */
  timeUs = new Float64Array(256);
  xyz = new Float32Array(3 * 256);
  size = 0;

  get firstUs() {
    return this.size ? this.timeUs[0] : Infinity;
  }

  get spanUs() {
    return this.lastUs - this.firstUs;
  }

  get lastUs() {
    return this.size ? this.timeUs[this.size - 1] : -Infinity;
  }

  /**
   * Of readings that share a time, the least is kept, so their order does not matter.
   * @param {number} timeUs
   * @param {number} x
   * @param {number} y
   * @param {number} z
   */
  add(timeUs, x, y, z) {
    const at = timeUs > this.lastUs ? this.size : this.firstFrom(timeUs);
    if (at < this.size && this.timeUs[at] === timeUs) {
      if (this.compare(at, x, y, z) >= 0) return;
    } else {
      this.#makeRoom(at);
    }
    this.timeUs[at] = timeUs;
    this.xyz[3 * at] = x;
    this.xyz[3 * at + 1] = y;
    this.xyz[3 * at + 2] = z;
  }

  /** @param {Track} other */
  addAll({ timeUs, xyz, size }) {
    for (let at = 0; at < size; at++) this.add(timeUs[at], xyz[3 * at], xyz[3 * at + 1], xyz[3 * at + 2]);
  }

  /**
   * Below 0 if those values are less than the reading at that place, by x, then y, then z. 0 if they are equal.
   * @param {number} at
   * @param {number} x
   * @param {number} y
   * @param {number} z
   */
  compare(at, x, y, z) {
    const [oldX, oldY, oldZ] = this.xyz.subarray(3 * at);
    return Math.fround(x) - oldX || Math.fround(y) - oldY || Math.fround(z) - oldZ;
  }

  /** @param {number} at */
  #makeRoom(at) {
    if (this.size === this.timeUs.length) {
      const { timeUs, xyz } = this;
      this.timeUs = new Float64Array(2 * timeUs.length);
      this.timeUs.set(timeUs);
      this.xyz = new Float32Array(2 * xyz.length);
      this.xyz.set(xyz);
    }
    if (at < this.size) this.#move(at, at + 1);
    this.size++;
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  #move(from, to) {
    this.timeUs.copyWithin(to, from, this.size);
    this.xyz.copyWithin(3 * to, 3 * from, 3 * this.size);
  }

  /**
   * The first reading from `low` to `high` that is at or after that time, or else `high`.
   * @param {number} timeUs
   */
  firstFrom(timeUs, low = 0, high = this.size) {
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.timeUs[middle] < timeUs) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /**
   * One reading before that time stays, to interpolate from.
   * @param {number} timeUs
   */
  forgetBefore(timeUs) {
    const count = this.firstFrom(timeUs) - 1;
    if (count > 0) {
      this.#move(count, 0);
      this.size -= count;
    }
  }
}
