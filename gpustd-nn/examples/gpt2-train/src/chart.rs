//! The loss of each step, as a list and as a chart.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use plotters::prelude::{
    BLUE, ChartBuilder, IntoDrawingArea, LineSeries, SVGBackend, TRANSPARENT, WHITE,
};

pub struct Losses {
    values: Vec<f32>,
    list: File,
    chart: PathBuf,
}

impl Losses {
    /// Keeps the first `steps` lines of the folder's `loss.txt`. Later ones came after the checkpoint.
    pub fn open(folder: &Path, steps: u64) -> Result<Self> {
        let path: PathBuf = folder.join("loss.txt");
        let open = || {
            let (mut list, mut text) = (
                File::options()
                    .read(true)
                    .append(true)
                    .create(true)
                    .open(&path)?,
                String::new(),
            );
            list.read_to_string(&mut text)?;
            let lines: Vec<&str> = text.split_inclusive('\n').take(steps as usize).collect();
            ensure!(
                lines.len() as u64 == steps,
                "it has {} lines, and the checkpoint {steps} steps",
                lines.len()
            );
            let values: Vec<f32> = lines
                .iter()
                .map(|line| line.trim().parse())
                .collect::<Result<_, _>>()?;
            list.set_len(lines.concat().len() as u64)?;
            Ok(Self {
                values,
                list,
                chart: folder.join("loss.svg"),
            })
        };
        open().with_context(|| format!("cannot use {}", path.display()))
    }

    pub fn push(&mut self, loss: f32) -> Result<()> {
        self.values.push(loss);
        Ok(self.list.write_all(format!("{loss}\n").as_bytes())?)
    }

    pub fn draw(&self) -> Result<()> {
        let area = SVGBackend::new(&self.chart, (800, 450)).into_drawing_area();
        area.fill(&WHITE)?;
        let top: f32 = self.values.iter().copied().fold(0.1, f32::max) * 1.05;
        let mut chart = ChartBuilder::on(&area)
            .margin(20)
            .x_label_area_size(40)
            .y_label_area_size(50)
            .build_cartesian_2d(0..self.values.len(), 0.0..top)?;
        chart
            .configure_mesh()
            .light_line_style(TRANSPARENT)
            .x_desc("step")
            .y_desc("loss")
            .draw()?;
        chart.draw_series(LineSeries::new(
            (1..).zip(self.values.iter().copied()),
            BLUE,
        ))?;
        Ok(area.present()?)
    }
}
