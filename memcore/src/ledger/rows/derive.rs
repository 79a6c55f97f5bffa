//! Updates the tables that are derived from the log. Commits and rebuilds both use this code.

use super::briefing_index::{BriefingRows, Topic};
use super::log::{Action, Claim, Entry};
use super::synced;
use super::tables::{self, Head, HeadState, PathRow};
use crate::index::{self, TextTerms};
use crate::ledger::grants::GrantRow;
use crate::ledger::plan::checks::Check;
use crate::ledger::plan::dismissals::DismissalRow;
use crate::ledger::{Place, Seq};
use crate::model::{Arrange, Content, FactId, Result, Version};
use crate::storage::Staged;

/// The record that an entry wrote.
#[derive(Clone, Copy)]
pub(in crate::ledger) struct WrittenVersion<'a> {
    pub(in crate::ledger) version: &'a Version,
    pub(in crate::ledger) text_at: Seq,
    /// The terms of its text, if they are known already.
    pub(in crate::ledger) terms: Option<&'a TextTerms>,
}

pub(in crate::ledger) fn apply(
    rows: &mut Staged<'_>,
    place: &Place,
    seq: Seq,
    entry: &Entry,
    written: Option<WrittenVersion<'_>>,
) -> Result<()> {
    let mut derive = Derive { rows, place, seq, retired: Vec::new(), topics: Vec::new() };
    match &entry.action {
        Action::Wrote { record, alias, heads } => {
            for id in [record].into_iter().chain(alias) {
                derive.rows.put(place.partition.id_key(id), &seq);
            }
            derive.wrote(written.ok_or_else(|| tables::missing("a record"))?, heads)
        }
        Action::Withdrew { facts, .. } => derive.end(entry, facts, HeadState::Withdrawn),
        Action::Synced { change } => synced::derive(derive.rows, place, change),
        Action::Erased { facts, .. } => derive.end(entry, facts, HeadState::Forgotten),
        Action::Checked { fact, holds, .. } => derive.checked(
            fact,
            Check { entry: seq, time: entry.time, holds: *holds, by: entry.actor.clone() },
        ),
        other => {
            derive.settings(entry, other);
            Ok(())
        }
    }
}

struct Derive<'a, 'r> {
    rows: &'a mut Staged<'r>,
    place: &'a Place,
    seq: Seq,
    /// The records with content that this entry has replaced. `topics` has the topics that they
    /// were listed under.
    retired: Vec<(u64, Version)>,
    topics: Vec<Topic>,
}

impl Derive<'_, '_> {
    fn wrote(&mut self, written: WrittenVersion<'_>, claims: &[Claim]) -> Result<()> {
        let version = written.version;
        let own = version.header.fact;
        let old_heads =
            claims.iter().map(|claim| self.retire(&claim.fact)).collect::<Result<Vec<_>>>()?;
        let inherited =
            old_heads.iter().flatten().filter(|old| old.is_present()).flat_map(|old| &old.absorbed);
        let mut absorbed: Vec<_> = claims
            .iter()
            .map(|claim| &claim.fact)
            .chain(inherited)
            .copied()
            .filter(|fact| *fact != own)
            .collect();
        absorbed.arrange();
        absorbed.dedup();

        for (claim, old) in claims.iter().zip(old_heads) {
            let state = match version.header.content_hash {
                None => HeadState::Forgotten,
                Some(_) if claim.fact == own => HeadState::Stated,
                Some(_) => HeadState::Absorbed(own),
            };
            let head = Head {
                entry: self.seq,
                since: version.header.committed,
                seq: self.seq,
                id: version.id,
                state,
                expires: version.fields().and_then(|fields| fields.expires),
                untrusted: version.header.untrusted,
                replaced: old.map(|old| old.seq),
                bases: claim.bases.clone(),
                absorbed: if claim.fact == own { absorbed.clone() } else { Vec::new() },
            };
            self.rows.put(self.place.partition.head_key(&claim.fact), &head);
        }
        self.file(written, claims.iter().any(|claim| !claim.bases.is_empty()))?;
        self.finish(Some(written))
    }

    /// Indexes a record by path, by text and for briefings.
    fn file(
        &mut self,
        WrittenVersion { version, text_at, .. }: WrittenVersion<'_>,
        is_overlay: bool,
    ) -> Result<()> {
        let Some(body) = &version.body else {
            return Ok(());
        };
        let partition = self.place.partition;
        let seq = self.seq;
        let fact = version.header.fact;
        let fields = &body.content.fields;
        let path = fields.path.as_str();
        // A record that still holds this path has expired, or is replaced later in this commit.
        if let Some(last) = self.rows.reader().load::<PathRow>(partition.path_key(path))? {
            self.rows.put(partition.past_path_key(path, last.seq), &last);
        }
        self.rows.put(
            partition.path_key(path),
            &PathRow { fact, seq, bytes: body.content.text.len() as u64, expires: fields.expires },
        );
        if text_at != seq {
            self.rows.put_bytes(partition.sharer_key(text_at, seq), Vec::new());
        }

        let is_same_text = self.retired.iter().any(|(_, old)| has_same_text(old, version));
        let is_a_side = !self.retired.is_empty() && synced::is_a_side(self.rows, partition, fact)?;
        let was_under = |topic| is_same_text && self.topics.contains(&topic);
        let entries = BriefingRows::of(partition, seq, &version.header, fields);
        for (topic, applies) in [
            (Topic::Pinned, fields.pinned && !version.header.untrusted),
            (Topic::Corrected, !version.header.supersedes.is_empty() && !is_same_text),
            (
                Topic::Watched,
                is_overlay
                    || is_a_side
                    || !fields.evidence.is_empty()
                    || fields.recheck_after.is_some()
                    || was_under(Topic::Watched),
            ),
            (Topic::Learned, true),
        ] {
            if applies {
                entries.add(self.rows, topic);
            }
        }
        Ok(())
    }

    /// Applies an action that only sets or clears one row.
    fn settings(&mut self, entry: &Entry, action: &Action) {
        let partition = self.place.partition;
        match action {
            Action::Unchecked { fact } => self.rows.delete(partition.check_key(fact)),
            Action::Dismissed { dismissal } => self.rows.put(
                partition.dismissal_key(&dismissal.concern),
                &DismissalRow::new(self.seq, dismissal),
            ),
            Action::Undismissed { concern } => self.rows.delete(partition.dismissal_key(concern)),
            Action::Ruled { policy } => self.rows.put(partition.policy_key(), policy),
            Action::Granted { grant, to, expires } => {
                self.rows.put(
                    partition.grant_key(grant),
                    &GrantRow {
                        entry: self.seq,
                        to: to.clone(),
                        by: entry.actor.clone(),
                        expires: *expires,
                    },
                );
            }
            Action::Revoked { grant } => self.rows.delete(partition.grant_key(grant)),
            Action::Invited { grant, scope } => {
                self.rows.put(partition.invitation_key(grant), scope)
            }
            _ => {}
        }
    }

    /// Ends facts without writing a record.
    fn end(&mut self, entry: &Entry, facts: &[FactId], state: HeadState) -> Result<()> {
        for fact in facts {
            let Some(old) = self.retire(fact)? else { continue };
            let state = if old.is_present() { state } else { HeadState::Withdrawn };
            self.rows.put(
                self.place.partition.head_key(fact),
                &Head { entry: self.seq, since: entry.time, state, ..old },
            );
        }
        self.finish(None)
    }

    fn checked(&mut self, fact: &FactId, check: Check) -> Result<()> {
        let partition = self.place.partition;
        let head: Head = self
            .rows
            .reader()
            .load(partition.head_key(fact))?
            .ok_or_else(|| tables::missing("a checked fact"))?;
        let row = tables::load_row(self.rows, self.place, head.seq)?;
        if let Some(body) = &row.body {
            BriefingRows::of(partition, head.seq, &row.header, &body.fields)
                .add(self.rows, Topic::Watched);
            self.rows.put(partition.check_key(fact), &check);
        }
        Ok(())
    }

    /// Moves the fact's head to its past heads, and frees its path.
    fn retire(&mut self, fact: &FactId) -> Result<Option<Head>> {
        let partition = self.place.partition;
        let Some(head) = self.rows.reader().load::<Head>(partition.head_key(fact))? else {
            return Ok(None);
        };
        self.rows.put(partition.past_head_key(fact, head.since, head.entry), &head);
        if head.state != HeadState::Stated {
            return Ok(Some(head));
        }
        let (version, text_at) = tables::load_with_text_at(self.rows, self.place, head.seq)?;
        if let Some(body) = &version.body {
            let path = body.content.fields.path.as_str();
            if let Some(row) = self
                .rows
                .reader()
                .load::<PathRow>(partition.path_key(path))?
                .filter(|row| row.seq == head.seq)
            {
                self.rows.delete(partition.path_key(path));
                self.rows.put(partition.past_path_key(path, row.seq), &row);
            }
            if text_at != head.seq {
                self.rows.delete(partition.sharer_key(text_at, head.seq));
            }
            self.topics.extend(
                BriefingRows::of(partition, head.seq, &version.header, &body.content.fields)
                    .remove(self.rows)?,
            );
            self.retired.push((head.seq.0, version));
        }
        Ok(Some(head))
    }

    fn finish(&mut self, written: Option<WrittenVersion<'_>>) -> Result<()> {
        let new = written.map(|written| written.version);
        let terms = written.and_then(|written| written.terms);
        // A check applies to the text, so it survives only a change that keeps the text, such as a
        // rename.
        for (_, old) in
            self.retired.iter().filter(|(_, old)| !new.is_some_and(|new| has_same_text(old, new)))
        {
            self.rows.delete(self.place.partition.check_key(&old.header.fact));
        }
        index::replace(self.rows, self.place.partition, self.seq.0, &self.retired, new, terms)
    }
}

/// An edit of the frontmatter's situations alone leaves the text the same. That holds only for a
/// record that stores them, since the rows that release 1 derived must stay as they are.
fn has_same_text(old: &Version, new: &Version) -> bool {
    let only_situations = |(old, new): (&Content, &Content)| {
        !new.fields.situations.is_unset() && old.differs_only_in_situations(&new.text)
    };
    old.header.fact == new.header.fact
        && (old.body.as_ref().map(|body| body.text_hash)
            == new.body.as_ref().map(|body| body.text_hash)
            || old.content().zip(new.content()).is_some_and(only_situations))
}
