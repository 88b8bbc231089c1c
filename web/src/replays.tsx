import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { useRoute } from "./hooks";
import { Shell, View } from "./shell";
import { replaySource } from "./source";
import type { Film } from "./types";
import { Outcome, titleOf } from "./views/outcome";
import { duration } from "./words";

// The end of a replay is usually empty, so it opens where it has the most jobs.
function busiest(film: Film): number {
  const jobs = film.frames.map((frame) => film.stills[frame.still]?.jobs.length ?? 0);
  return film.frames[jobs.indexOf(Math.max(...jobs))]?.t ?? 0;
}

// The times for which every replay has a frame, or is over.
function commonTimes(films: Film[]): number[] {
  const all = [...new Set(films.flatMap((film) => film.frames.map((frame) => frame.t)))];
  const shows = (film: Film, t: number): boolean =>
    t >= film.summary.until || film.frames.some((frame) => frame.t === t);
  return all.filter((t) => films.every((film) => shows(film, t))).sort((a, b) => a - b);
}

export function Replays({ films }: { films: Film[] }): JSX.Element {
  const route = useRoute();
  const [times] = useState(() => commonTimes(films));
  const [index, setIndex] = useState(() => {
    const opening = busiest(films[0] as Film);
    return times.findLastIndex((t) => t <= opening);
  });
  const t = times[index] ?? 0;
  const slider = (
    <label class="slider">
      Time
      <input
        type="range"
        max={times.length - 1}
        value={index}
        aria-valuetext={duration(t)}
        onInput={(event) => setIndex(event.currentTarget.valueAsNumber)}
      />
      <b>{duration(t)}</b>
    </label>
  );
  return (
    <Shell route={route} live={false} status={<span>A replay</span>} tools={slider}>
      {!route[0] && <Outcome films={films} />}
      <div class="sides">
        {films.map((film) => (
          <div class="side">
            {films.length > 1 && <h2>{titleOf(film)}</h2>}
            <View source={replaySource(film, t)} route={route} />
          </div>
        ))}
      </div>
    </Shell>
  );
}
