//! The jobs that `dgkafka setup` has registered, kept in a file.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::fault::{Answer, Fault};
use super::home::{trouble, write_private};
use crate::bridge::Registration;
use crate::model::{Error, Result};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    format_version: u32,
    jobs: Vec<Registration>,
}

pub(super) struct Registry {
    path: PathBuf,
    jobs: Mutex<Vec<Arc<Registration>>>,
}

impl Registry {
    pub(super) fn open(path: PathBuf) -> Result<Self> {
        let jobs = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            content => match serde_json::from_slice(&content.map_err(trouble(&path))?) {
                Ok(Stored { format_version: FORMAT_VERSION, jobs }) => jobs,
                _ => {
                    return Err(Error::config(format!(
                        "{} is damaged or of a later release; delete it, and run `dgkafka setup` for each job",
                        path.display()
                    )));
                }
            },
        };
        Ok(Self { path, jobs: Mutex::new(jobs.into_iter().map(Arc::new).collect()) })
    }

    fn jobs(&self) -> MutexGuard<'_, Vec<Arc<Registration>>> {
        self.jobs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn add(&self, job: Registration) -> Result<()> {
        let mut jobs = self.jobs();
        let others = jobs.iter().filter(|other| other.id != job.id).map(|other| Registration::clone(other));
        let stored = Stored { format_version: FORMAT_VERSION, jobs: others.chain([job.clone()]).collect() };
        write_private(&self.path, format!("{:#}\n", serde_json::json!(stored)).as_bytes())?;
        *jobs = stored.jobs.into_iter().map(Arc::new).collect();
        Ok(())
    }

    pub(super) fn job(
        &self,
        login: &str,
        id: &str,
        allows: impl Fn(&Registration) -> bool,
    ) -> Answer<Arc<Registration>> {
        let job = self.jobs().iter().find(|job| job.id == id && job.login == login && allows(job)).cloned();
        job.ok_or_else(|| Fault::forbidden("this login has no such table in xdrive; run `dgkafka setup`"))
    }

    /// Every job of the database that `login` belongs to.
    pub(super) fn neighbours(&self, login: &str) -> Vec<Arc<Registration>> {
        let jobs = self.jobs();
        let database = jobs.iter().find(|job| job.login == login).map(|job| &job.database);
        jobs.iter().filter(|job| Some(&job.database) == database).cloned().collect()
    }
}
