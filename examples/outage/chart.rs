//! Load over time, in one panel for each strategy.

use std::path::Path;

use plotters::prelude::*;

use crate::clients::{Outcome, STRATEGIES};
use crate::faults::{BUSY_OUTAGE, SECONDS, START};
use crate::server::CAPACITY;

const FONT: &str = "sans-serif";
const LOAD: RGBColor = RGBColor(31, 100, 180);

pub fn draw(path: &Path, outcomes: &[Outcome]) -> anyhow::Result<()> {
    let page = SVGBackend::new(path, (960, 500)).into_drawing_area();
    page.fill(&WHITE)?;
    let title = "Requests per second at a server that is down for 10 s (grey). Its capacity is the red line.";
    let panels = page.margin(10, 5, 5, 10).titled(title, (FONT, 21))?.split_evenly((2, 3));
    let top = outcomes.iter().flat_map(|outcome| outcome.load.iter().copied()).max().unwrap_or(0)
        * 11
        / 10;

    for ((panel, outcome), (_, name)) in panels.iter().zip(outcomes).zip(STRATEGIES) {
        let mut chart = ChartBuilder::on(panel)
            .caption(format!("{name}: {:.0}% succeed", outcome.percent_ok), (FONT, 19))
            .margin(10)
            .x_label_area_size(24)
            .y_label_area_size(42)
            .build_cartesian_2d(0..SECONDS, 0..top)?;
        chart
            .configure_mesh()
            .disable_mesh()
            .x_labels(4)
            .y_labels(5)
            .x_label_formatter(&|second| format!("{second} s"))
            .label_style((FONT, 15))
            .draw()?;
        let down = [(START, 0), (START + BUSY_OUTAGE.lasts.as_secs(), top)];
        chart.draw_series([Rectangle::new(down, BLACK.mix(0.1).filled())])?;
        let steps = (0..SECONDS)
            .zip(&outcome.load)
            .flat_map(|(second, &load)| [(second, load), (second + 1, load)]);
        chart.draw_series(
            AreaSeries::new(steps, 0, LOAD.mix(0.25)).border_style(LOAD.stroke_width(2)),
        )?;
        chart.draw_series(LineSeries::new([(0, CAPACITY), (SECONDS, CAPACITY)], RED))?;
    }
    Ok(page.present()?)
}
