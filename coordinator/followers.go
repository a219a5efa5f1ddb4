package coordinator

import "paws/bridges"

// followTopic carries the id of a remote conversation that has changed.
const followTopic = "remote"

// hear tells a conversation's followers of a change in any process. With no id it tells all, in case one was missed.
func (b *RemoteBridge) hear(id string) {
	if id != "" {
		b.signal(bridges.Chat{ID: id}, "", func(f *Follower) chan struct{} { return f.Changed })
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, followers := range b.followers {
		for _, f := range followers {
			select {
			case f.Changed <- struct{}{}:
			default:
			}
		}
	}
}
