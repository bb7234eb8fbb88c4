package sim

// Nobody is the Victim of a shot that met no enemy.
const Nobody = -1

// Shot is a fired bullet and what came of it.
type Shot struct {
	Shooter int
	Weapon  WeaponID
	// Victim is the first enemy on the bullet's line, even behind a wall.
	Victim int
	// Distance is to the victim, in metres.
	Distance float64
	// Occluded says that the map stopped the bullet before the victim.
	Occluded            bool
	Hit, Headshot, Kill bool
	// Damage is the health that the victim lost.
	Damage int
}

// Shoot fires the weapon of every player who pulls the trigger and may. The
// result is valid until the next call. Bullets pass through team-mates.
func (w *World) Shoot(commands []Command) []Shot {
	w.shots = w.shots[:0]
	if w.Score.Phase != Playing {
		return w.shots
	}
	// All shots are traced before any does damage, so two players can kill each
	// other. The order, which decides who gets a shared kill, rotates.
	for n := range w.Players {
		i := (w.Tick + n) % len(w.Players)
		if p := &w.Players[i]; commands[i].Buttons&Fire != 0 && p.Alive() && w.Tick >= p.canFireAt {
			p.canFireAt = w.after(p.Weapon.Weapon().Interval)
			w.shots = append(w.shots, w.trace(i, commands[i]))
		}
	}
	for i := range w.shots {
		if w.shots[i].Hit {
			w.wound(&w.shots[i])
		}
	}
	return w.shots
}

func (w *World) trace(shooter int, command Command) Shot {
	p := &w.Players[shooter]
	weapon := p.Weapon.Weapon()
	yaw, pitch := p.Yaw.Radians(), p.Pitch.Radians()
	if command.Forward != 0 || command.Left != 0 || p.Rise != 0 {
		yaw += w.random.NormFloat64() * weapon.Spread
		pitch += w.random.NormFloat64() * weapon.Spread
	}
	eye, dir := p.Pose().Head(), Direction(yaw, pitch)

	shot := Shot{Shooter: shooter, Weapon: p.Weapon, Victim: Nobody}
	nearest, head := weapon.Range, false
	for i := range w.Players {
		if target := &w.Players[i]; target.Team == p.Team || !target.Alive() {
			continue
		}
		if distance, inHead := w.poseAt(i, command.View).intersect(eye, dir); distance < nearest {
			shot.Victim, nearest, head = i, distance, inHead
		}
	}
	if shot.Victim != Nobody {
		shot.Distance = nearest
		shot.Occluded = w.arena.Trace(eye, dir, nearest) < nearest
		shot.Hit = !shot.Occluded
		shot.Headshot = shot.Hit && head
	}
	return shot
}

func (w *World) wound(shot *Shot) {
	victim, weapon := &w.Players[shot.Victim], shot.Weapon.Weapon()
	shot.Damage = min(weapon.Damage, victim.Health)
	if shot.Headshot {
		shot.Damage = min(weapon.HeadDamage, victim.Health)
	}
	victim.Health -= shot.Damage
	if shot.Kill = shot.Damage > 0 && victim.Health == 0; shot.Kill {
		w.scoreKill(&w.Players[shot.Shooter], victim)
	}
}
