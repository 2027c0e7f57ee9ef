//! The second half of planning: takes in what earlier rounds left, and makes jobs of the rest.

use std::collections::{BTreeMap, HashMap, HashSet};

use reviewfleet_diff::FileDiff;
use reviewfleet_domain::change::Related;
use reviewfleet_domain::job::{Briefing, Chunk, CohortNote, Job, Piece, SynthesisTask};
use reviewfleet_domain::owners::{Forge, Owners, file_in_force};
use reviewfleet_domain::partial::Overview;
use reviewfleet_domain::paths::Risk;
use reviewfleet_domain::plan::{Earlier, Fate, Plan, Planned, PlannedChunk, Prior};
use reviewfleet_domain::policy::Level;
use reviewfleet_domain::report::{self, FileStatus};
use reviewfleet_domain::text;

use super::draft::{Draft, Part};
use super::priors::{self, Code};
use super::{estimate, pack, risk, sample};
use crate::cohort::{self, Cohort};
use crate::plan::room_for_code;
use crate::{judge, prompt};

const MAX_INTENT_BYTES: usize = 4_000;
const LEADING_COHORTS: usize = 12;
const MAX_FILES_A_COHORT: usize = 30;
const MAX_FLAGGED_A_ROUND: usize = 8;

impl Draft<'_> {
    /// `change` is the name of the change in its scope.
    pub fn plan(mut self, change: &str, now_ms: i64, mut earlier: Earlier) -> Planned {
        let mut outcome = earlier.outcome.take().unwrap_or_default();
        let (mut fixed, overview) = (std::mem::take(&mut outcome.fixed), std::mem::take(&mut outcome.overview));
        let mut flagged = std::mem::take(&mut outcome.flagged);
        cohort::keep_keys(&mut self.cohorts, &self.members, &outcome.cohorts);
        let unchanged = priors::unchanged_files(&outcome, &self.files);
        let mut code = Code::of(self.change);
        let priors = priors::relocate(outcome, &earlier.triage, &mut code);
        fixed.retain(|_, fix| code.holds(fix));

        let fits_one_chunk = self.fits_one_chunk();
        let leads = self.take_flags(&mut flagged, &earlier);
        let (mut reused, mut fresh) = (Vec::new(), Vec::new());
        for part in std::mem::take(&mut self.parts) {
            match earlier.coverage.remove(&part.piece.key).filter(|_| !leads.contains_key(&part.piece.diff.path)) {
                Some(findings) => reused.extend(code.reuse(findings, Some(&part.piece.diff), &fixed)),
                None => fresh.push(part),
            }
        }
        let spanning = self.spanning_keys.iter().filter_map(|key| earlier.coverage.remove(key)).flatten().collect();
        reused.extend(code.reuse(spanning, None, &fixed));
        self.mark_needs(&fresh);

        let (mut chunks, cohort_chunks) = self.chunks(fresh, &earlier, &leads);
        self.assign_rechecks(&priors, &earlier, &unchanged, &cohort_chunks, &mut chunks);
        let briefing = Briefing {
            prompt_version: prompt::VERSION,
            model: self.model.cloned(),
            intent: self.change.intent(self.intent_bytes()),
            lanes: self.planned_lanes.iter().map(|planned_lane| planned_lane.lane.clone()).collect(),
            questions: if self.planned_lanes.iter().any(|lane| self.policy.depth_at(lane.level) >= 2) {
                earlier.questions
            } else {
                Some(Vec::new())
            },
            verifier: self.verifier.cloned(),
            language: self.policy.language.clone(),
            lacks_repository: self.change.lacks_repository,
        };
        let degradations = self.guidance.rule_gaps(&chunks);
        if let ([only], true) = (&mut chunks[..], fits_one_chunk) {
            let is_whole = self.files.iter().all(|planned| planned.file.status != FileStatus::Reused);
            only.summary_so_far = Some(if is_whole { String::new() } else { summary_text(&overview) });
        }
        let jobs = self.jobs(&briefing, chunks, &cohort_chunks, &overview);
        let (steps, estimate) = estimate::steps(&briefing, &jobs, &earlier.costs);

        let forge = Forge::of(self.change);
        let owners = Owners::of_base(&self.change.base_files, forge);
        for planned in &mut self.files {
            planned.file.in_graph =
                self.guidance.facts.get(planned.file.path.as_str()).is_some_and(|facts| facts.in_graph);
            planned.file.owners = owners.of(&planned.file.path);
        }
        let facts = self.members.iter().filter_map(|member| self.guidance.facts.get(member.path));
        let untested = facts.filter(|facts| !facts.untested.is_empty());
        let owners_file = file_in_force(&self.change.base_files, forge);
        let plan = Plan {
            change: change.to_owned(),
            created_ms: now_ms,
            cohorts: self.cohorts.iter().map(|cohort| cohort.reported(&self.members)).collect(),
            chunks: (0..).zip(&jobs).filter_map(|(number, job)| planned_chunk(&briefing, number, job)).collect(),
            untested: untested.map(|facts| (facts.path.clone(), facts.untested.clone())).collect(),
            comparisons: self.change.comparisons.clone(),
            owners_file: owners_file.map(|(path, text)| (path.clone(), text.clone())).into_iter().collect(),
            forge,
            repeats: self.repeats.all,
            files: self.files,
            checked: self.checked,
            estimate,
            degradations,
            reused,
            priors,
            fixed,
            flagged,
            overview,
        };
        Planned { plan, briefing, jobs, steps }
    }

    /// Whether the whole change is small enough for its reader to sum it up, in place of a synthesis.
    fn fits_one_chunk(&self) -> bool {
        let bytes: usize = self.parts.iter().map(|part| part.piece.diff.size()).sum();
        let lane = self.parts.first().map(|part| &self.planned_lanes[part.lane]);
        lane.is_some_and(|lane| lane.level == Level::Auto && bytes <= lane.coupled_bytes)
    }

    /// The flagged files that this round reads again, each with the reason. A round with nothing else to read takes
    /// none, so that a rebase stays free.
    fn take_flags(&self, flagged: &mut BTreeMap<String, String>, earlier: &Earlier) -> BTreeMap<String, String> {
        let is_fresh = self.parts.iter().any(|part| !earlier.coverage.contains_key(&part.piece.key));
        let paths = self.parts.iter().filter(|_| is_fresh).map(|part| &part.piece.diff.path);
        paths.filter_map(|path| flagged.remove_entry(path)).take(MAX_FLAGGED_A_ROUND).collect()
    }

    /// Tells each file which pieces have to be read for it. What the ultra tier misses is no gap.
    fn mark_needs(&mut self, fresh: &[Part]) {
        let mut keys: HashMap<(usize, usize), Vec<&String>> = HashMap::new();
        for part in fresh.iter().filter(|part| !self.planned_lanes[part.lane].lane.is_ultra()) {
            keys.entry((part.lane, part.member)).or_default().push(&part.piece.key);
            let planned = &mut self.files[self.positions[part.member]];
            planned.file.status = FileStatus::Reviewed;
            planned.needs.push(part.piece.key.clone());
        }
        for &(lane, member, other) in &self.read_elsewhere {
            let Some(keys) = keys.get(&(lane, other)) else { continue };
            let planned = &mut self.files[self.positions[member]];
            planned.needs.extend(keys.iter().copied().cloned());
            if planned.file.status == FileStatus::Reused {
                planned.file.status = FileStatus::Repeated;
                planned.file.reason = Some(format!("the same edit as in {}", self.members[other].path));
            }
        }
    }

    /// Every lane is sent the same intent, so the one with the least room decides.
    fn intent_bytes(&self) -> usize {
        let rooms = self
            .planned_lanes
            .iter()
            .map(|planned_lane| room_for_code(&planned_lane.lane))
            .chain(self.model.map(prompt::free_room));
        (rooms.min().unwrap_or(0) / 16).min(MAX_INTENT_BYTES)
    }

    /// The chunks, the riskiest first, and for each cohort those of its first lane that hold a part of it.
    fn chunks(
        &self,
        fresh: Vec<Part>,
        earlier: &Earlier,
        leads: &BTreeMap<String, String>,
    ) -> (Vec<Chunk>, Vec<Vec<usize>>) {
        let mut groups: Vec<Vec<usize>> = Vec::new();
        let mut start = 0;
        for parts in fresh.chunk_by(|a, b| a.lane == b.lane) {
            let item = |part: &Part| pack::Item {
                cohort: part.cohort,
                member: part.member,
                bytes: part.piece.diff.size(),
                data_bytes: if self.members[part.member].risk == Risk::Data {
                    self.diffs[part.member].size()
                } else {
                    0
                },
            };
            let lane = &self.planned_lanes[parts[0].lane];
            let packed = pack::pack(
                &parts.iter().map(item).collect::<Vec<_>>(),
                &self.members,
                lane.chunk_bytes,
                lane.coupled_bytes,
            );
            groups.extend(packed.into_iter().map(|group| group.into_iter().map(|at| start + at).collect()));
            start += parts.len();
        }
        // The ultra tier is an addition, so under a cap it goes after everything else.
        groups.sort_by_cached_key(|group| {
            let risk = group.iter().map(|&at| self.members[fresh[at].member].risk).min();
            (self.planned_lanes[fresh[group[0]].lane].lane.is_ultra(), risk)
        });

        let covered = self.files.iter().filter(|planned| planned.file.status == FileStatus::Reused);
        let covered: HashSet<&str> = covered.map(|planned| planned.file.path.as_str()).collect();
        let mut fresh: Vec<Option<Part>> = fresh.into_iter().map(Some).collect();
        let mut cohort_chunks: Vec<Vec<usize>> = vec![Vec::new(); self.cohorts.len()];
        let mut chunks: Vec<Chunk> = Vec::new();
        for group in groups {
            let parts: Vec<Part> = group.into_iter().filter_map(|at| fresh[at].take()).collect();
            let lane = parts[0].lane;
            for part in &parts {
                let own_chunks = &mut cohort_chunks[part.cohort];
                if own_chunks.last().is_none_or(|&last| chunks.get(last).is_some_and(|chunk| chunk.lane == lane)) {
                    own_chunks.push(chunks.len());
                }
            }
            // Tests, fixtures and docs get no related code, unless it shows who still refers to a file that is gone.
            let needs_context = |part: &Part| {
                self.planned_lanes[lane].level != Level::Auto
                    || !risk::is_minor(self.members[part.member].risk)
                    || self.guidance.facts.get(part.piece.diff.path.as_str()).is_some_and(|facts| facts.referrers > 0)
            };
            let needs_context: Vec<bool> = parts.iter().map(needs_context).collect();
            let pieces: Vec<Piece> = parts.into_iter().map(|part| part.piece).collect();
            let lead = |piece: &Piece| Some(format!("{}: {}", piece.diff.path, leads.get(&piece.diff.path)?));
            let leads = pieces.iter().filter_map(lead).collect();
            // The client that gathered an upload may not have known all that its coordinator excludes.
            let is_wanted = |piece: usize, related: &Related| {
                needs_context[piece] && !self.selection.excludes(&related.passage.path)
            };
            let chunk = self.guidance.chunk(&self.planned_lanes[lane], pieces, &earlier.memory, &covered, is_wanted);
            chunks.push(Chunk { lane, leads, ..chunk });
        }
        (chunks, cohort_chunks)
    }

    /// A fix often leaves the quoted line alone, so a finding whose cohort has changed goes before a verifier again.
    fn assign_rechecks(
        &self,
        priors: &[Prior],
        earlier: &Earlier,
        unchanged: &[bool],
        cohort_chunks: &[Vec<usize>],
        chunks: &mut [Chunk],
    ) {
        let has_changed = |cohort: &Cohort| cohort.files.iter().any(|&member| !unchanged[self.positions[member]]);
        let cohorts = self.cohorts.iter().zip(cohort_chunks).filter(|(cohort, _)| has_changed(cohort));
        let cohort_chunks: HashMap<&str, &Vec<usize>> = cohorts
            .flat_map(|(cohort, own_chunks)| cohort.files.iter().map(move |&at| (self.members[at].path, own_chunks)))
            .collect();
        let mut triaged: Vec<_> = priors.iter().map(|prior| prior.tracked.clone()).collect();
        judge::apply_triage(&mut triaged, &earlier.triage);
        for (prior, triaged) in priors.iter().zip(triaged) {
            let finding = &prior.tracked.finding;
            let Some(own_chunks) = finding
                .cause
                .iter()
                .chain([&finding.path])
                .rev()
                .find_map(|path| cohort_chunks.get(path.as_str()).filter(|own_chunks| !own_chunks.is_empty()))
            else {
                continue;
            };
            let shows = |piece: &Piece| {
                piece.diff.path == finding.path
                    && finding.line().is_none_or(|n| piece.diff.numbered().any(|l| l.number() == n))
            };
            let chunk = own_chunks.iter().find(|&&chunk| chunks[chunk].pieces.iter().any(shows)).or(own_chunks.first());
            let open = prior.fate == Fate::Intact && triaged.finding.is_live() && !finding.is_check();
            if let Some(&chunk) = chunk.filter(|_| open) {
                chunks[chunk].rechecks.push((prior.tracked.id.clone(), finding.clone()));
            }
        }
    }

    fn jobs(
        &self,
        briefing: &Briefing,
        chunks: Vec<Chunk>,
        cohort_chunks: &[Vec<usize>],
        overview: &Overview,
    ) -> Vec<Job> {
        let Some(model) = self.model.filter(|_| !chunks.is_empty()) else { return Vec::new() };
        let readers = self.repeats.readers(|_| true);
        // What is read last takes no room from code here.
        let has_code = self.members.iter().any(|member| member.risk < Risk::LooksGenerated);
        let is_sampled = |&member: &usize| {
            (!has_code || self.members[member].risk < Risk::LooksGenerated)
                && self.repeats.read_in(&readers, member).is_empty()
        };
        let files = |cohort: usize| -> Vec<(Risk, &FileDiff)> {
            self.cohorts[cohort]
                .files
                .iter()
                .copied()
                .filter(is_sampled)
                .map(|member| (self.members[member].risk, &*self.diffs[member]))
                .collect()
        };
        let sample = |cohorts: &[usize]| {
            sample::take(&cohorts.iter().copied().map(files).collect::<Vec<_>>(), &self.change.commits, model)
        };
        let mut cohorts: Vec<usize> = (0..self.cohorts.len()).filter(|&cohort| !files(cohort).is_empty()).collect();
        let questions = briefing.questions.is_none().then(|| Job::Questions(sample(&cohorts)));
        if chunks.iter().any(|chunk| chunk.summary_so_far.is_some()) {
            return questions.into_iter().chain(chunks.into_iter().map(Job::Chunk)).collect();
        }

        // A cohort of which only a part is read this round was split just as much as one that took two chunks.
        let is_reused = |&member: &usize| self.files[self.positions[member]].file.status == FileStatus::Reused;
        let is_split =
            |cohort: usize| cohort_chunks[cohort].len() > 1 || self.cohorts[cohort].files.iter().any(is_reused);
        cohorts.retain(|&cohort| overview.summary.is_empty() || !cohort_chunks[cohort].is_empty());
        cohorts.sort_by_cached_key(|&cohort| !is_split(cohort));
        let note = |&cohort: &usize| {
            let (Cohort { key, name, files: all, .. }, files) = (&self.cohorts[cohort], files(cohort));
            let parts = if is_split(cohort) { ", read in several parts" } else { "" };
            let mut paths: Vec<&str> =
                files.iter().take(MAX_FILES_A_COHORT).map(|(_, file)| file.path.as_str()).collect();
            paths.extend((all.len() > paths.len()).then_some("and others"));
            let (name, count) = (text::one_line(name, 200), text::counted(all.len(), "file"));
            let description = format!("{name} ({count}{parts}): {}", text::one_line(&paths.join(", "), 3_000));
            CohortNote { key: key.clone(), description }
        };
        let sample = sample(&cohorts);
        let shown: HashSet<&str> = sample.files.iter().map(|file| file.path.as_str()).collect();
        let keys = self.members.iter().zip(&self.spanning_keys).filter(|(member, _)| shown.contains(member.path));
        let synthesis = Job::Synthesis(SynthesisTask {
            keys: keys.map(|(member, key)| (member.path.to_owned(), key.clone())).collect(),
            sample,
            cohorts: cohorts.iter().take(LEADING_COHORTS).map(note).collect(),
            earlier_summary: summary_text(overview),
            known: Vec::new(),
        });
        questions.into_iter().chain(chunks.into_iter().map(Job::Chunk)).chain([synthesis]).collect()
    }
}

fn summary_text(overview: &Overview) -> String {
    [&overview.summary].into_iter().chain(&overview.walkthrough).map(String::as_str).collect::<Vec<_>>().join("\n- ")
}

fn planned_chunk(briefing: &Briefing, number: u32, job: &Job) -> Option<PlannedChunk> {
    let (Job::Chunk(chunk), Some(lane)) = (job, briefing.lane_of(job)) else { return None };
    let mut files: Vec<String> = chunk.pieces.iter().map(|piece| piece.diff.path.clone()).collect();
    files.dedup();
    let reading = |piece: &Piece| report::SecondReading {
        path: piece.diff.path.clone(),
        reasons: piece.concerns.iter().map(|concern| concern.to_string().replace('_', " ")).collect(),
    };
    let read_twice: Vec<_> = chunk.pieces.iter().filter(|piece| !piece.concerns.is_empty()).map(reading).collect();
    let readers = lane.reviewers.iter().chain(lane.second_reader.iter().filter(|_| !read_twice.is_empty()));
    let chunk = report::Chunk {
        reviewers: readers.map(|reviewer| reviewer.author.name.clone()).collect(),
        read_twice,
        files,
        tokens: text::tokens_in(chunk.pieces.iter().map(|piece| piece.diff.size()).sum()),
        ..report::Chunk::default()
    };
    Some(PlannedChunk { job: number, chunk })
}
