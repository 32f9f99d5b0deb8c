// What stands in place of the rows, as a heading and a sentence.

import { showCount } from "../shared/format.js";

export function whyEmpty(view) {
  if (view.hidden) {
    const players = view.total === 1 ? "1 player has" : `${showCount(view.total)} players have`;
    return ["Scores are hidden", `${players} scored. Ranks appear when the board closes.`];
  }
  if (view.total) return ["Nobody here", `The ranking ends at ${showCount(view.total)}.`];
  if (view.status === "upcoming") return ["Not open yet", "Scores appear once the board opens."];
  if (view.final) return ["No scores", "This ranking ended without any."];
  return ["No scores yet", "The first one appears here as it arrives."];
}

export function whyFailed(problem, hasToken) {
  if (problem.passing) return ["Reconnecting…", `${problem.message}.`];
  if (problem.code === "unauthorized" && !hasToken) {
    return ["This board is private", "It takes a key or a player token to see it."];
  }
  const heading = problem.code === "board_not_found" ? "No such board" : "Cannot show this board";
  return [heading, `${problem.message}.`];
}
