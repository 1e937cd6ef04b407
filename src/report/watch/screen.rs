//! Draws one reading. It uses the terminal's own colours, so it suits light and dark.

use super::{
    monitor::Monitor,
    ranks::{Move, Target},
};
use crate::{
    error::printable,
    report::{HarnessRow, NearMiss, Status, status::duration},
    triage::Place,
};
use indicatif::HumanCount;
use ratatui::{
    Frame,
    layout::{
        Constraint::{Fill, Length},
        Layout, Rect,
    },
    style::{Style, Stylize},
    text::{Line, Span},
    widgets::{
        Block, BorderType, Padding, Paragraph, RenderDirection, Row, Sparkline, Table, Wrap,
    },
};

const SUMMARY_ROWS: u16 = 4;
const SUMMARY_COLUMNS: u16 = 60;
/// A border on each side, a heading, and one row.
const LEAST_PANEL_ROWS: u16 = 4;
/// From this width, the targets and the moves stand side by side.
const WIDE_COLUMNS: u16 = 140;

pub(super) fn draw(frame: &mut Frame, monitor: &Monitor) {
    let [title, body, footer] =
        Layout::vertical([Length(1), Fill(1), Length(1)]).areas(frame.area());
    let state = match &monitor.status {
        None => "waiting".yellow(),
        Some(status) if status.instances == 0 => "ended".dim(),
        Some(_) => "running".green(),
    };
    let out = printable(&monitor.out.to_string_lossy());
    let words = [" Bayzzer  ".bold(), state, "  ".into(), out.dim()];
    frame.render_widget(Line::from_iter(words), title);
    frame.render_widget(footer_line(monitor), footer);

    let Some(status) = &monitor.status else {
        let cause = monitor.failure.as_ref().map_or("", |error| &error.cause);
        let lines = vec![Line::from("Waiting for the campaign to start."), Line::from(cause).dim()];
        let block = Block::new().padding(Padding::uniform(1));
        return frame.render_widget(Paragraph::new(lines).wrap(Wrap::default()).block(block), body);
    };
    let [summary, rest] = Layout::vertical([Length(SUMMARY_ROWS + 2), Fill(1)]).areas(body);
    draw_summary(frame, summary, status, monitor);
    draw_panels(frame, rest, status, monitor);
}

fn footer_line(monitor: &Monitor) -> Line<'static> {
    let warning = monitor.status.as_ref().and_then(|status| {
        let failure = monitor.failure.as_ref().map(|error| format!("retrying: {}", error.cause));
        let inexact = (!status.converged).then(|| "the ranking is approximate".to_owned());
        let slow = status.without_worker.as_ref().map(|reason| format!("no worker, as {reason}"));
        failure.or(status.problems.first().cloned()).or(inexact).or(slow)
    });
    let warning = printable(&warning.unwrap_or_default()).yellow();
    Line::from_iter([" q".bold(), " quit  ".dim(), warning])
}

fn draw_summary(frame: &mut Frame, area: Rect, status: &Status, monitor: &Monitor) {
    let count = |number: usize| HumanCount(number as u64).to_string();
    let executions = status.counters.executions;
    let speed = match monitor.speeds.front() {
        Some(&speed) if status.instances > 0 => format!("{}/s", HumanCount(speed)),
        _ => format!("{}/s mean", HumanCount((executions as f64 / status.seconds.max(1.0)) as u64)),
    };
    let triggered = format!("{} triggered", count(status.triggered.len()));
    let lines = [
        (
            "time",
            vec![
                duration(status.seconds).to_string().cyan().bold(),
                format!("  policy {}", status.policy).dim(),
            ],
        ),
        ("speed", vec![speed.bold(), format!("  {} executions", HumanCount(executions)).dim()]),
        (
            "instances",
            vec![
                format!("{} running", status.instances).bold(),
                format!("  {}", status.workers_share()).dim(),
            ],
        ),
        (
            "sites",
            vec![
                format!("{} reached", count(status.reached)).bold(),
                format!(" of {}, ", count(status.sites)).dim(),
                if status.triggered.is_empty() { triggered.bold() } else { triggered.red().bold() },
            ],
        ),
    ];
    let line = |(label, spans): (&str, Vec<Span<'static>>)| {
        Line::from_iter([format!(" {label:<11}").dim()].into_iter().chain(spans))
    };
    let [figures, plot] = Layout::horizontal([Length(SUMMARY_COLUMNS), Fill(1)]).areas(area);
    // On a very low terminal, the figures matter more than the space above them.
    let margin = Padding::top(u16::from(area.height > SUMMARY_ROWS));
    let block = Block::new().padding(margin);
    frame.render_widget(Paragraph::new(Vec::from(lines.map(line))).block(block), figures);
    if plot.width >= 16 && !monitor.speeds.is_empty() {
        let speeds = Sparkline::default().data(monitor.speeds.iter().copied());
        let speeds = speeds.direction(RenderDirection::RightToLeft).cyan();
        frame.render_widget(speeds.block(panel("Speed")), plot);
    }
}

/// Panels that do not fit are left out, the least important first.
fn draw_panels(frame: &mut Frame, area: Rect, status: &Status, monitor: &Monitor) {
    let is_wide = area.width >= WIDE_COLUMNS;
    let room = area.height / LEAST_PANEL_ROWS;
    if room == 0 {
        return;
    }
    let wanted = LEAST_PANEL_ROWS - 1
        + (status.triggered.len() + monitor.others.all().count()).clamp(1, 100) as u16;
    let rows = if room == 1 { area.height } else { wanted.min(area.height / 3) };
    let [faults, rest] =
        Layout::vertical([Length(rows.max(LEAST_PANEL_ROWS)), Fill(1)]).areas(area);
    draw_triggered(frame, faults, status, monitor);
    if !monitor.harnesses.is_empty() {
        return draw_harnesses(frame, rest, &monitor.harnesses);
    }
    let has_misses = !monitor.near_misses.is_empty() && rest.height >= 3 * LEAST_PANEL_ROWS;
    let [rest, misses] =
        Layout::vertical([Fill(1), Length(u16::from(has_misses) * (rest.height / 3))]).areas(rest);
    draw_near_misses(frame, misses, &monitor.near_misses);
    let halves = [Fill(1), Fill(1)];
    let [targets, moves] = match (is_wide, rest.height / LEAST_PANEL_ROWS) {
        (_, 0) => return,
        (true, _) => Layout::horizontal([Fill(4), Fill(5)]).areas(rest),
        (false, 1) => [rest, Rect::ZERO],
        (false, _) => Layout::vertical(halves).areas(rest),
    };
    draw_targets(frame, targets, &monitor.ranks.targets);
    draw_moves(frame, moves, monitor.ranks.moves.iter());
}

fn draw_triggered(frame: &mut Frame, area: Rect, status: &Status, monitor: &Monitor) {
    let triggers = status.triggered.iter().map(|fault| &fault.trigger);
    let triggers = triggers.map(|each| (each.seconds, &each.kind, Place::from(each)));
    let others = monitor
        .others
        .all()
        .map(|each| (each.seconds.unwrap_or(0.0), &each.kind, each.place.clone()));
    let mut faults: Vec<_> = triggers.chain(others).collect();
    faults.sort_by(|left, right| right.0.total_cmp(&left.0));
    let rows = faults.into_iter().map(|(seconds, kind, Place { function, file, line })| {
        let cells = [duration(seconds).to_string().dim(), printable(kind).red()];
        row(cells, &file.unwrap_or_default(), line.unwrap_or(0), &function.unwrap_or_default())
    });
    let columns = ["after", "kind"];
    draw_table(frame, area, ("Triggered lines", "None yet."), &columns, rows);
}

fn draw_harnesses(frame: &mut Frame, area: Rect, harnesses: &[HarnessRow]) {
    let row = |harness: &HarnessRow| match Row::new(harness.cells()) {
        row if harness.problem.is_some() => row.red(),
        row if harness.running > 0 => row.green(),
        row => row,
    };
    let widths = [Fill(1), Length(11), Length(9), Length(6), Length(11), Length(6)];
    let table =
        Table::new(harnesses.iter().map(row), widths).header(Row::new(HarnessRow::TITLES).dim());
    frame.render_widget(table.block(panel("Harnesses")), area);
}

fn draw_targets(frame: &mut Frame, area: Rect, targets: &[Target]) {
    let rows = targets.iter().map(|Target { rank, probability, location }| {
        let cells = [format!("{rank:>4}").dim(), format!("{probability:.6}").cyan()];
        row(cells, &location.file, location.line, &location.function)
    });
    let columns = ["rank", "probability"];
    let texts = ("Likeliest lines", "No reached site is waiting to be tried.");
    draw_table(frame, area, texts, &columns, rows);
}

fn draw_near_misses(frame: &mut Frame, area: Rect, misses: &[NearMiss]) {
    let rows = misses.iter().map(|miss| {
        row([miss.description.clone().yellow()], &miss.file, miss.line, &miss.function)
    });
    draw_table(frame, area, ("Near misses", ""), &["came"], rows);
}

fn draw_moves<'a>(frame: &mut Frame, area: Rect, moves: impl Iterator<Item = &'a Move>) {
    let rows = moves.map(|Move { seconds, from, to, cause, location }| {
        let change = if to < from {
            format!("▲ {from} → {to}").green()
        } else {
            format!("▼ {from} → {to}").yellow()
        };
        let cells = [duration(*seconds).to_string().dim(), change, Span::from(*cause)];
        row(cells, &location.file, location.line, &location.function)
    });
    let columns = ["after", "rank", "cause"];
    let texts = ("Changes of rank", "None since this view was opened.");
    draw_table(frame, area, texts, &columns, rows);
}

/// Every table ends with a line and its function.
fn row<const N: usize>(
    cells: [Span<'static>; N],
    file: &str,
    line: u32,
    function: &str,
) -> Vec<Span<'static>> {
    let name = crate::files::base_name(file);
    let place = [printable(&format!("{name}:{line}")).into(), printable(function).dim()];
    cells.into_iter().chain(place).collect()
}

fn draw_table(
    frame: &mut Frame,
    area: Rect,
    (title, if_empty): (&'static str, &'static str),
    columns: &[&'static str],
    rows: impl Iterator<Item = Vec<Span<'static>>>,
) {
    let rows: Vec<_> = rows.take(area.height.into()).collect();
    if rows.is_empty() {
        return frame.render_widget(Paragraph::new(if_empty.dim()).block(panel(title)), area);
    }
    let headings = [columns, &["line", "function"]].concat();
    let width = |column: usize| {
        let widest =
            rows.iter().map(|row| row[column].width()).fold(headings[column].len(), usize::max);
        Length(widest.min(area.width.into()) as u16)
    };
    // The function gets what is left.
    let widths: Vec<_> = (0..=columns.len()).map(width).chain([Fill(1)]).collect();
    let table = Table::new(rows.into_iter().map(Row::new), widths).column_spacing(2);
    frame.render_widget(table.header(Row::new(headings).dim()).block(panel(title)), area);
}

fn panel(title: &'static str) -> Block<'static> {
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(Style::new().dark_gray())
        .title(Span::styled(format!(" {title} "), Style::reset().bold()))
        .padding(Padding::horizontal(1))
}
