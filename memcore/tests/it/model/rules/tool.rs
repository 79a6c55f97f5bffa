//! The memory tool, as calls on records.

use std::collections::BTreeSet;

use memcore::ErrorKind::{Conflict, Denied, Exists, InvalidInput, NotFound};
use memcore::Status;

use super::change::is_under;
use super::world::World;
use crate::model::cast::{Place, Who};
use crate::model::step::{Answer, Command, Name, Note, Outcome, Seen, require};

struct File {
    name: Name,
    path: String,
    text: String,
}

impl World {
    /// The file at the path, or all those in the folder there.
    fn files_at(&self, place: Place, path: &str) -> Vec<File> {
        let view = self.view(vec![place]);
        let files =
            view.files(place).into_iter().filter(|(own, _)| *own == path || is_under(own, path));
        files
            .map(|(path, word)| File {
                name: word.record,
                path: path.to_owned(),
                text: view.live(word).unwrap().text.clone(),
            })
            .collect()
    }

    /// Gives the records whose current version the conversation knows from now on.
    pub fn tool(
        &mut self,
        who: Who,
        seen: &BTreeSet<Name>,
        place: Place,
        path: &str,
        command: &Command,
    ) -> Answer {
        let files = self.files_at(place, path);
        let file = files.iter().find(|file| file.path == path);
        let note = |text: &str| Note {
            text: text.to_owned(),
            scope: Some(place.kind()),
            ..Note::default()
        };
        let rewrite = |world: &mut Self, file: &File, note: Note| {
            world.correct(who, &[file.name], Some(&note), note.scope)
        };
        let check_movable = || -> Outcome<()> {
            require(!files.is_empty(), NotFound)?;
            require(file.is_some() || !place.is_shared(), Denied)
        };
        let known: Vec<Seen> = match command {
            Command::View => {
                require(!files.is_empty(), NotFound)?;
                file.iter().map(|file| self.view(who.view()).see(file.name)).collect()
            }
            Command::Create(text) if files.is_empty() => {
                self.remember(who, &Note { path: Some(path.to_owned()), ..note(text) })?
            }
            Command::Create(text) => rewrite(
                self,
                file.filter(|file| seen.contains(&file.name)).ok_or(Exists)?,
                note(text),
            )?,
            Command::Insert(line) => {
                let file = file.ok_or(NotFound)?;
                rewrite(self, file, note(&format!("{line}\n{}", file.text)))?
            }
            Command::Replace(old, new) => {
                let file = file.ok_or(NotFound)?;
                require(file.text.matches(old).count() == 1, InvalidInput)?;
                rewrite(self, file, note(&file.text.replace(old, new)))?
            }
            Command::Delete => {
                check_movable()?;
                for file in &files {
                    require(!place.is_shared() || seen.contains(&file.name), Conflict)?;
                    self.correct(who, &[file.name], None, Some(place.kind()))?;
                }
                Vec::new()
            }
            Command::Rename(to, new_path) => {
                check_movable()?;
                require(self.files_at(*to, new_path).is_empty(), Exists)?;
                require(*to != place || !is_under(new_path, path), InvalidInput)?;
                let mut known = Vec::new();
                for file in &files {
                    let path = file.path.replacen(path, new_path, 1);
                    let moved = match *to == place {
                        true => rewrite(self, file, Note { path: Some(path), ..note(&file.text) })?,
                        false => {
                            self.promote(who, file.name, to.kind(), Some(&path), &Vec::new())?
                        }
                    };
                    known.extend(moved.into_iter().filter(|_| seen.contains(&file.name)));
                }
                known
            }
        };
        Ok(known.into_iter().filter(|seen| seen.status != Status::Proposed).collect())
    }
}
