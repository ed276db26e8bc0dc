import t from 'tap';
import { GroupRig } from '../support/coordinator.js';

t.test('a coordinator tells what a group has committed only once a majority confirms that it leads', async (t) => {
  const rig = new GroupRig();
  await rig.commit(1);
  // Cut off, it cannot know that a successor has taken later commits.
  rig.replica.isStalled = true;
  const fetching = rig.send('OffsetFetch', { groupId: 'g' }, 7);
  await rig.clock.advance(1000);
  t.equal(fetching.response, undefined);
  rig.replica.depose();
  t.match(await rig.clock.run(fetching), { error: 'NOT_COORDINATOR', topics: { length: 0 } });
});
