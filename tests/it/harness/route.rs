//! The two ways in which rows reach a table. Both must give the same rows.

use super::Job;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    Copy,
    Insert,
}

impl Route {
    pub(crate) const BOTH: [Self; 2] = [Self::Copy, Self::Insert];

    /// Creates `events (columns)`, runs `setup`, and fails unless the rows will take this route.
    #[track_caller]
    pub(crate) fn create_table(self, job: &mut Job, columns: &str) {
        job.db.execute(&format!("CREATE TABLE events ({columns})"));
        job.set("kafka.output.match_by_name", true);
        if self == Self::Insert {
            job.db.execute(
                "ALTER TABLE events ADD from_server bigint;
                CREATE FUNCTION same(bigint) RETURNS bigint LANGUAGE sql AS 'SELECT $1'",
            );
            job.map("from_server", "same(_offset)");
        }
        job.run(&["setup"]).succeeds().prints(if self == Self::Copy { "by binary COPY" } else { "by INSERT" });
        println!("on the {self:?} route");
    }

    /// A job on one partition that fills `events (columns)` by name.
    #[track_caller]
    pub(crate) fn job(self, columns: &str) -> Job {
        let mut job = Job::new();
        self.create_table(&mut job, columns);
        job
    }
}
