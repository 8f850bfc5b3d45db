import { chart } from "../kit/chart.js";
import { h } from "../kit/dom.js";
import { figure } from "../kit/figure.js";
import { prose } from "../kit/labels.js";

function draw(fig) {
  const { title, axes: [x, y], rules } = fig.state();
  const withGaps = (points) => points.map((point) => point.map((value) => value ?? NaN));
  const series = fig.get("series").map((one) => ({ ...one, points: withGaps(one.points) }));
  return [
    h("p", {}, h("strong", {}, prose(title))),
    chart(fig, { x, y, series, rules, label: title }),
  ];
}

export default figure({ draw });
