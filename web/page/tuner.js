import { messageOf } from "../src/errors.js";
import { Recognizer, RejectedError, ServerAwayError } from "../src/index.js";

/** @import { Bundle, Change, Recording, Sync } from "../src/index.js" */

const FIRST_RETRY_S = 1;
/** Also how often the page looks for a model that another of the wearer's devices has taught. */
const LONGEST_PAUSE_S = 20;

/** The wearer's model, and all that passes between this page and the fine-tuner. */
export class Tuner {
  /** @type {Recognizer | undefined} */
  recognizer;
  /** @type {"connecting" | "connected" | "away" | "unpaired"} */
  status = "connecting";
  /** @type {Change | undefined} The outcome of the wearer's last change. */
  outcome;
  /** Why the last request came to nothing. */
  problem = "";
  /** Stages in the outbox. */
  waiting = 0;
  /** Changes that the wearer has asked for, and that are under way. */
  pending = 0;
  #sync;
  #changed;
  #turn = Promise.resolve();
  #retryS = FIRST_RETRY_S;
  #timer = 0;

  /**
   * @param {Sync} sync
   * @param {() => void} changed
   */
  constructor(sync, changed) {
    this.#sync = sync;
    this.#changed = changed;
  }

  /** Starts on the stored model, so that recognition does not wait for the server. */
  open() {
    return this.#exchange(async () => {
      this.outcome = await this.#sync.kept("outcome");
      this.waiting = (await this.#sync.waiting()).length;
      const stored = await this.#sync.stored();
      if (stored) await this.#load(stored);
    });
  }

  get canLearn() {
    return this.recognizer?.manifest.spec.abilities.includes("serve") ?? false;
  }

  /** Only while the model is still the one that the last change made. */
  get canUndo() {
    const { state, kind, version } = this.outcome ?? {};
    return state === "applied" && kind !== "rollback" && version === this.recognizer?.manifest.version;
  }

  /**
   * Resolves once the recording's stages are safe in the outbox.
   * @param {Recording} recording
   */
  async upload(recording) {
    if (!this.recognizer) return;
    for (const stage of await recording.stages(this.recognizer)) {
      await this.#sync.upload(stage);
      this.waiting++;
    }
    this.outcome = undefined;
    this.#ask(async () => undefined);
  }

  force() {
    const id = this.outcome?.id ?? "";
    return this.#ask(() => this.#sync.client.force(id));
  }

  undo() {
    const before = (this.outcome?.version ?? 1) - 1;
    return this.#ask(() => this.#sync.client.restore(before));
  }

  /** @param {string} label */
  forget(label) {
    return this.#ask(() => this.#sync.client.forget(label));
  }

  /** Sends what waits, and fetches a newer model. */
  refresh() {
    return this.#exchange(async () => {});
  }

  /** @param {() => Promise<Change | undefined>} request */
  async #ask(request) {
    this.pending++;
    this.problem = "";
    this.#changed();
    await this.#exchange(async () => {
      const queued = await request().catch((error) => {
        if (error instanceof ServerAwayError)
          this.problem = "That needs the server, which is away. Try again later.";
        throw error;
      });
      if (queued) await this.#settle(await this.#sync.outcome(queued));
    });
    this.pending--;
    this.#changed();
  }

  /**
   * Does `first`, and then catches up with the server. One exchange runs at a time.
   * @param {() => Promise<void>} first
   */
  #exchange(first) {
    this.#turn = this.#turn.then(async () => {
      clearTimeout(this.#timer);
      try {
        await first();
        for await (const outcome of this.#sync.send()) await this.#settle(outcome);
        await this.#pull();
        this.status = "connected";
      } catch (error) {
        if (error instanceof ServerAwayError) this.status = "away";
        else if (error instanceof RejectedError && error.status === 401) this.status = "unpaired";
        else this.problem = messageOf(error);
      }
      this.waiting = await this.#sync.waiting().then(
        (ids) => ids.length,
        () => this.waiting,
      );
      this.#scheduleNext();
      this.#changed();
    });
    return this.#turn;
  }

  #scheduleNext() {
    const away = this.status === "away";
    const pauseS = away ? this.#retryS : LONGEST_PAUSE_S;
    this.#retryS = away ? Math.min(2 * this.#retryS, LONGEST_PAUSE_S) : FIRST_RETRY_S;
    if (this.status !== "unpaired") this.#timer = setTimeout(() => this.refresh(), 1000 * pauseS);
  }

  /**
   * An outcome shows only once its model is running.
   * @param {Change} outcome
   */
  async #settle(outcome) {
    await this.#pull();
    this.outcome = outcome;
    await this.#sync.keep("outcome", outcome);
  }

  #pull() {
    return this.#sync.pull(this.recognizer?.manifest, (bundle) => this.#load(bundle));
  }

  /** @param {Bundle} bundle */
  async #load(bundle) {
    if (this.recognizer?.fits(bundle)) await this.recognizer.switchTo(bundle);
    else this.recognizer = await Recognizer.load(bundle);
    this.#changed();
  }
}
