// Plays audio as buffers laid end to end on the sound card's clock. Unlike an AudioWorklet, that needs no HTTPS.

import { JitterBuffer } from "./jitter-buffer.js";

/** No stream is faster, so the resampler never has to filter. The browser converts to the card's own rate. */
const RATE = 48_000;
/** Seconds that the browser needs to start a buffer on time. */
const NOTICE = 0.03;
const FADE_SECONDS = 0.01;

/** Browsers allow one to be made only after a click or a key. */
export class Player {
  #context = new AudioContext({ sampleRate: RATE });
  #volume = new GainNode(this.#context);
  /** All that is scheduled goes through this, so that it can be faded out. */
  #fader = new GainNode(this.#context);
  /** @type {JitterBuffer | undefined} */
  #buffer;
  /** The sample of the context's clock at which the scheduled audio ends. */
  #end = 0;

  constructor() {
    this.#fader.connect(this.#volume).connect(this.#context.destination);
  }

  /** The seconds of audio that have arrived and are yet to be heard. */
  get delay() {
    return this.#lead + (this.#buffer?.seconds ?? 0);
  }

  get #lead() {
    return Math.max(0, this.#end / RATE - this.#context.currentTime);
  }

  /** @param {number} gain */
  setVolume(gain) {
    this.#volume.gain.setTargetAtTime(gain, this.#context.currentTime, FADE_SECONDS);
    void this.#context.resume();
  }

  /** Forgets what has not been heard. */
  flush() {
    const fading = this.#fader;
    fading.gain.setTargetAtTime(0, this.#context.currentTime, FADE_SECONDS);
    setTimeout(() => fading.disconnect(), 20 * FADE_SECONDS * 1000);
    this.#fader = new GainNode(this.#context);
    this.#fader.connect(this.#volume);
    [this.#buffer, this.#end] = [undefined, 0];
  }

  /**
   * @param {Float32Array} samples
   * @param {number} rate
   */
  play(samples, rate) {
    if (this.#buffer?.rate !== rate) this.#buffer = new JitterBuffer(rate, RATE);
    this.#buffer.push(samples);
    this.#schedule();
  }

  #schedule() {
    const lead = this.#lead;
    const samples = this.#buffer?.pull(lead);
    if (!samples) return;
    if (lead === 0) this.#end = Math.ceil((this.#context.currentTime + NOTICE) * RATE);
    const buffer = new AudioBuffer({ length: samples.length, sampleRate: RATE });
    buffer.copyToChannel(samples, 0);
    const source = new AudioBufferSourceNode(this.#context, { buffer });
    source.onended = () => this.#schedule();
    source.connect(this.#fader);
    source.start(this.#end / RATE);
    this.#end += samples.length;
  }
}
