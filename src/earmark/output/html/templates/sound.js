// Playing a scene: notes through a small synthesiser, hits as drum strokes, and a recording as itself.
const AHEAD_SECONDS = 1.5, MOST_VOICES_A_SECOND = 300;
// For each General MIDI family: how its overtones fall off, whether only odd ones sound, and its decay in seconds.
const TIMBRES = [
  [2.2, false, 0.9], [3, true, 0.4], [1.8, true, 0], [1.8, false, 0.6], [2, false, 0.8], [1.5, false, 0],
  [1.6, false, 0], [1.3, false, 0], [1.5, true, 0], [3, false, 0], [1.3, true, 0], [2.2, false, 0],
  [2.2, false, 0], [1.8, false, 0.5], [3, true, 0.2], [3, false, 0.2],
];

class Player {
  context = null;
  running = null;
  recordings = new Map();

  // The scene's second that is being heard, or null if nothing plays.
  get position() {
    if (!this.running?.bus) return null;
    const { from, began } = this.running;
    return from + Math.max(this.context.currentTime - began - (this.context.outputLatency || 0), 0);
  }

  // It resolves once sound is under way, to why the recording cannot be heard, if it cannot.
  async start(take, from) {
    this.stop();
    const context = this.context ??= new AudioContext(), run = this.running = { from, until: from };
    context.resume().catch(() => {});
    const recording = take.sound && await this.recording(take.sound).catch((error) => error);
    if (this.running !== run) return "";
    run.began = context.currentTime + 0.05;
    run.bus = new GainNode(context);
    run.bus.connect(context.destination);
    // Many notes at once are rounded off rather than clipped.
    run.voices = new GainNode(context, { gain: 0.25 });
    const curve = Float32Array.from({ length: 513 }, (_, at) => Math.tanh((at - 256) / 64) * 0.8);
    run.voices.connect(new WaveShaperNode(context, { curve })).connect(run.bus);
    if (recording instanceof AudioBuffer) {
      const hasHits = take.scene.layers.some((layer) => layer.shape === "hits"), offset = from + take.scene.origin;
      run.source = new AudioBufferSourceNode(context, { buffer: recording });
      run.source.connect(new GainNode(context, { gain: hasHits ? 0.45 : 1 })).connect(run.bus);
      run.source.start(run.began + Math.max(-offset, 0), Math.max(offset, 0));
    }
    const feed = () => this.schedule(take.scene, run, from + context.currentTime - run.began + AHEAD_SECONDS);
    run.timer = setInterval(feed, 100);
    feed();
    return recording instanceof Error ? recording.message : take.silent ?? "";
  }

  stop() {
    const run = this.running;
    this.running = null;
    if (!run?.bus) return;
    clearInterval(run.timer);
    run.source?.stop(this.context.currentTime + 0.1);
    run.bus.gain.setTargetAtTime(0, this.context.currentTime, 0.008);
    setTimeout(() => run.bus.disconnect(), 200);
  }

  // The last few are kept decoded, so that switching between versions is at once.
  recording(name) {
    if (!this.recordings.has(name)) {
      if (this.recordings.size > 3) this.recordings.delete(this.recordings.keys().next().value);
      this.recordings.set(name, recordingOf(name).then((bytes) => this.context.decodeAudioData(bytes).catch(() => {
        throw new Error("this browser cannot decode it");
      })));
    }
    return this.recordings.get(name);
  }

  schedule(scene, run, until) {
    const { from, began, until: done } = run;
    for (const layer of scene.layers.filter(({ shape }) => shape === "notes" || shape === "hits")) {
      const isFirst = done === from && layer.shape === "notes";
      const first = firstFrom(layer, isFirst ? from - layer.longest : done), stop = firstFrom(layer, until);
      let voices = MOST_VOICES_A_SECOND * Math.max(until - done, 0.1);
      for (let at = first; at < stop && voices > 0; at++) {
        const when = began + Math.max(layer.time[at] - from, 0), end = began + layer.time[at] + layer.length[at] - from;
        if (layer.time[at] < from && (end <= when || layer.program[at] === 128)) continue;
        voices--;
        if (layer.shape === "hits") this.hit(run.voices, layer.looks[layer.look[at]], layer.lane[at], when, end);
        else if (layer.program[at] === 128) this.drum(run.voices, layer.pitch[at], layer.velocity[at] / 127, when);
        else this.note(run.voices, layer.pitch[at], layer.velocity[at] / 127, layer.program[at] >> 3, when, end);
      }
    }
    run.until = Math.max(until, done);
  }

  note(output, pitch, strength, family, when, end) {
    const [falloff, isOdd, decay] = TIMBRES[family];
    const periodicWave = (this.waves ??= [])[family] ??= new PeriodicWave(this.context, {
      imag: Array.from({ length: 12 }, (_, overtone) => overtone && (!isOdd || overtone % 2) ? overtone ** -falloff : 0),
    });
    const frequency = Math.min(440 * 2 ** ((pitch - 69) / 12), this.context.sampleRate / 2);
    const source = new OscillatorNode(this.context, { periodicWave, frequency });
    this.sound(output, source, (decay ? 0.34 : 0.2) * strength ** 1.5, decay, when, Math.max(end, when + 0.03));
  }

  drum(output, key, strength, when) {
    if ([35, 36].includes(key)) this.thump(output, 60, 0.8 * strength, when);
    else if ([41, 43, 45, 47, 48, 50].includes(key)) this.thump(output, 90 + 14 * (key - 41), 0.5 * strength, when);
    else if ([37, 38, 39, 40].includes(key)) this.hiss(output, 2000, 0.7 * strength, 0.05, when);
    else this.hiss(output, 8000, 0.25 * strength, [46, 49, 51, 52, 55, 57, 59].includes(key) ? 0.2 : 0.02, when);
  }

  hit(output, look, lane, when, end) {
    const level = look.startsWith("big") ? 1.2 : 0.8;
    if (look.endsWith("don")) this.thump(output, 180, level, when);
    else if (look.endsWith("ka")) this.ping(output, 1800, level * 0.7, when);
    else if (look === "tap" || look === "hold") this.ping(output, 700 * 2 ** (lane / 4), 0.5, when);
    else if (look === "roll" || look === "spinner") {
      for (let at = when; at < Math.min(end, when + 30); at += 0.09) this.thump(output, 180, 0.3, at);
    }
  }

  thump(output, frequency, level, when) {
    const source = new OscillatorNode(this.context, { frequency: 1.6 * frequency });
    source.frequency.setTargetAtTime(frequency, when, 0.01);
    this.sound(output, source, level, 0.05, when, when + 0.2);
  }

  ping(output, frequency, level, when) {
    this.sound(output, new OscillatorNode(this.context, { frequency }), level, 0.018, when, when + 0.1);
  }

  hiss(output, frequency, level, decay, when) {
    if (!this.noise) {
      this.noise = new AudioBuffer({ length: this.context.sampleRate, sampleRate: this.context.sampleRate });
      this.noise.copyToChannel(Float32Array.from({ length: this.noise.length }, () => 2 * Math.random() - 1), 0);
    }
    const band = new BiquadFilterNode(this.context, { type: "bandpass", frequency, Q: 0.6 });
    band.connect(output);
    this.sound(band, new AudioBufferSourceNode(this.context, { buffer: this.noise }), level, decay, when, when + 4 * decay);
  }

  // A source that rises at `when`, dies away with the time constant `decay` unless that is 0, and is let go at `end`.
  sound(output, source, level, decay, when, end) {
    const envelope = new GainNode(this.context, { gain: 0 });
    envelope.gain.setValueAtTime(0, when);
    envelope.gain.linearRampToValueAtTime(level, when + 0.003);
    if (decay) envelope.gain.setTargetAtTime(0, when + 0.003, decay);
    envelope.gain.setTargetAtTime(0, end, 0.02);
    source.connect(envelope).connect(output);
    source.start(when);
    source.stop(end + 0.15);
  }
}
