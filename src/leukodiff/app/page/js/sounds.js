// The eyes are on the film, so the target and a likely blast each have a sound.

const TUNES = {
  target: { wave: "sine", notes: [523, 659, 784, 1047], seconds: 0.14 }, // rising
  blast: { wave: "square", notes: [440, 311, 440, 311], seconds: 0.11 }, // a siren
};
const REMEMBERED = "muted";

export class Sounds {
  #context = new AudioContext();
  #freeAt = 0;

  constructor(button) {
    const draw = () => (button.textContent = this.#isMuted ? "Sound is off" : "Sound is on");
    button.addEventListener("click", () => {
      localStorage.setItem(REMEMBERED, this.#isMuted ? "" : "yes");
      draw();
      this.play("target");
    });
    draw();
  }

  get #isMuted() {
    return Boolean(localStorage.getItem(REMEMBERED));
  }

  play(name) {
    if (this.#isMuted) return;
    const [context, { wave, notes, seconds }] = [this.#context, TUNES[name]];
    context.resume();
    let at = Math.max(context.currentTime, this.#freeAt);
    for (const frequency of notes) {
      const [tone, volume] = [new OscillatorNode(context, { type: wave, frequency }), new GainNode(context)];
      volume.gain.setValueAtTime(wave === "sine" ? 0.3 : 0.1, at).exponentialRampToValueAtTime(0.02, at + seconds);
      tone.connect(volume).connect(context.destination);
      tone.start(at);
      tone.stop((at += seconds));
    }
    this.#freeAt = at + 0.2;
  }
}
