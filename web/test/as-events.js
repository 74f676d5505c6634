/**
 * Runs in a library page. Plays a table as Chromium would deliver that motion: `devicemotion` events at
 * 60 Hz, rounded to 0.1 m/s² and 0.1 deg/s. They come faster than in life, with the times of life.
 * Returns each window's start, in seconds after the first reading, and its label.
 */
export async function labelsFromEvents({ bundle, table }) {
  const recognizer = await lib.Recognizer.load(bundle);
  const { frames } = lib.Recording.fromCsv(await (await fetch(table)).text(), recognizer.manifest.views[0]);
  const firstS = frames[0].timeS;
  const reader = (sensor, scale) => {
    const own = frames.filter(({ readings }) => readings[sensor]);
    let at = 0;
    return (timeS) => {
      while (at + 2 < own.length && own[at + 1].timeS <= timeS) at++;
      const [from, to] = [own[at], own[at + 1]];
      const share = Math.min(Math.max((timeS - from.timeS) / (to.timeS - from.timeS || 1), 0), 1);
      const between = from.readings[sensor].map(
        (value, axis) => value + share * (to.readings[sensor][axis] - value),
      );
      return between.map((value) => Math.round(10 * scale * value) / 10);
    };
  };
  const [acc, gyro] = [reader("acc", 1), reader("gyro", 180 / Math.PI)];
  const answers = [];
  const device = new lib.Device(recognizer, ({ startS, label }) => answers.push({ startS, label }));
  for (let tick = 0; firstS + tick / 60 <= frames.at(-1).timeS; tick++) {
    const [[x, y, z], [alpha, beta, gamma]] = [acc(firstS + tick / 60), gyro(firstS + tick / 60)];
    const event = new DeviceMotionEvent("devicemotion", {
      accelerationIncludingGravity: { x, y, z },
      rotationRate: { alpha, beta, gamma },
    });
    device.push(lib.frameOf(Object.defineProperty(event, "timeStamp", { value: (1000 * tick) / 60 })));
  }
  await device.flush();
  await recognizer.close();
  return answers;
}
