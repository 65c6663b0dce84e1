"""The agent's world: a hotel's bookings in SQLite, made afresh for each case."""

import sqlite3
from contextlib import closing, contextmanager


class Hotel:
    def __init__(self, db):
        self.db = db

    def list_bookings(self):
        rows = self.db.execute("SELECT id, city FROM bookings WHERE status = 'active' ORDER BY id")
        return [{"id": id, "city": city} for id, city in rows]

    def cancel_booking(self, booking_id):
        self.db.execute("UPDATE bookings SET status = 'cancelled' WHERE id = ?", [booking_id])
        return "cancelled"

    def state(self):
        """Oloproof records this when the conversation ends."""
        return dict(self.db.execute("SELECT id, status FROM bookings"))


@contextmanager
def bookings(input):
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE bookings (id, city, status DEFAULT 'active')")
        db.executemany("INSERT INTO bookings (id, city) VALUES (:id, :city)", input["bookings"])
        yield Hotel(db)
