//! Lays a history out in lanes, newest first. Each row is drawn by itself, at any height.

const LANE: usize = 18;
/// How far below a row's top its node is, and where its edges have reached their lanes.
const NODE: usize = 22;
const SETTLED: usize = 2 * NODE;

#[derive(Debug, Default, PartialEq)]
pub struct Row {
    /// The node's distance from the left.
    pub x: usize,
    /// The edges that enter the node and leave it, as an SVG path.
    pub curves: String,
    /// The lines that run to the row's foot, each as its distance from the left and from the top.
    pub lines: Vec<(usize, usize)>,
}

fn x_of(lane: usize) -> usize {
    LANE / 2 + LANE * lane
}

/// Returns a row for each version, the last first, and the width of the drawing. `parents` has,
/// for each version, the positions of the earlier ones that it came from.
pub fn lay_out(parents: &[Vec<usize>]) -> (Vec<Row>, usize) {
    // Each lane holds the version that its line leads down to.
    let mut lanes: Vec<Option<usize>> = Vec::new();
    let free = |lanes: &mut Vec<Option<usize>>| {
        lanes.iter().position(Option::is_none).unwrap_or_else(|| {
            lanes.push(None);
            lanes.len() - 1
        })
    };
    let curve = |from: usize, top: usize, to: usize| {
        let (middle, foot) = (top + NODE / 2, top + NODE);
        format!("M{from} {top}C{from} {middle} {to} {middle} {to} {foot}")
    };
    let mut rows = Vec::new();
    for (version, own_parents) in parents.iter().enumerate().rev() {
        let own = lanes.iter().position(|it| *it == Some(version));
        let own = own.unwrap_or_else(|| free(&mut lanes));
        let mut row = Row { x: x_of(own), ..Row::default() };
        for (lane, awaited) in lanes.iter_mut().enumerate() {
            if awaited.take_if(|it| *it == version).is_some() {
                row.curves += &curve(x_of(lane), 0, row.x);
            } else if awaited.is_some() {
                row.lines.push((x_of(lane), 0));
            }
        }
        for &parent in own_parents.iter().filter(|parent| **parent < version) {
            let lane = if lanes[own].is_none() { own } else { free(&mut lanes) };
            lanes[lane] = Some(parent);
            row.curves += &curve(row.x, NODE, x_of(lane));
            row.lines.push((x_of(lane), SETTLED));
        }
        rows.push(row);
    }
    (rows, LANE * lanes.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_sides_part_and_join() {
        let (rows, width) = lay_out(&[vec![], vec![0], vec![0], vec![1, 2]]);
        assert_eq!(
            (rows.iter().map(|row| row.x).collect::<Vec<_>>(), width),
            (vec![9, 27, 9, 9], 36)
        );
        assert_eq!(rows[0].lines, [(9, SETTLED), (27, SETTLED)]);
        assert_eq!(rows[1].lines, [(9, 0), (27, SETTLED)]);
        assert_eq!(rows[3].curves, "M9 0C9 11 9 11 9 22M27 0C27 11 9 11 9 22");
        assert_eq!(rows[3].lines, []);
    }
}
