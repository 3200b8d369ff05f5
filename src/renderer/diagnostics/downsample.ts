import type { ChartPoint } from '../../shared/api.ts';

/** A column is approximately as wide as a chart mark. */
const COLUMN_COUNT = 48;
/** Up to this many points are returned without downsampling. */
const MAX_UNSAMPLED_POINTS = 200;

/** Keeps each column's minimum, maximum and last mark of each kind. The decision list has the omitted marks. */
export function downsamplePoints(points: ChartPoint[]): ChartPoint[] {
  const lastPoint = points.at(-1);
  if (!lastPoint || points.length <= MAX_UNSAMPLED_POINTS) return points;
  const sampledPoints = new Set([points[0], lastPoint]);
  for (const column of Map.groupBy(points, ({ seq }) => Math.floor((seq / lastPoint.seq) * COLUMN_COUNT)).values()) {
    sampledPoints.add(column.reduce((a, b) => (b.tokens < a.tokens ? b : a)));
    sampledPoints.add(column.reduce((a, b) => (b.tokens > a.tokens ? b : a)));
    for (const point of new Map(column.map((point) => [point.mark, point])).values()) sampledPoints.add(point);
  }
  return points.filter((point) => sampledPoints.has(point));
}
