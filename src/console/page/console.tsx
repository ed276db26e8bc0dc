import { type JSX, render } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { ClusterView } from '../contract.js';
import { type Cluster, ClusterPage, healthOf, NodePage } from './cluster.js';
import { linkTo, usePolled } from './data.js';
import { GroupPage, GroupsPage } from './groups.js';
import { Badge, Problem } from './parts.js';
import { TopicPage, TopicsPage } from './topics.js';

/** Each with the pages that belong under it, its own first. */
const SECTIONS = { Cluster: ['', 'node'], Topics: ['topics', 'topic'], Groups: ['groups', 'group'] };

function contentOf(page: string, query: URLSearchParams, cluster: Cluster): JSX.Element {
  const name = query.get('name') ?? '';
  switch (page) {
    case '':
      return <ClusterPage cluster={cluster} />;
    case 'node':
      return <NodePage cluster={cluster} id={Number(name)} />;
    case 'topics':
      return <TopicsPage />;
    case 'topic':
      return <TopicPage key={name} name={name} query={query} />;
    case 'groups':
      return <GroupsPage />;
    case 'group':
      return <GroupPage key={name} name={name} />;
    default:
      return <Problem message="The console has no such page." />;
  }
}

function Console(): JSX.Element {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    addEventListener('hashchange', () => setHash(location.hash));
    setHash(location.hash);
  }, []);
  // Asked on every page, for the badge, and so that the charts have no gap on coming back.
  const cluster = usePolled('cluster', {}, ({ nodes }: ClusterView) => nodes);
  const [, page = '', query = ''] = /^#?\/?([^?]*)(.*)$/.exec(hash) ?? [];
  const [health, tone] = healthOf(cluster);
  return (
    <>
      <header>
        <a class="brand" href={linkTo('')}>
          <img src="icon.svg" alt="" /> Millrace
        </a>
        <nav aria-label="Sections">
          {Object.entries(SECTIONS).map(([title, pages]) => (
            <a key={title} href={linkTo(pages[0] ?? '')} aria-current={pages.includes(page) && 'page'}>
              {title}
            </a>
          ))}
        </nav>
        <output aria-label="Health">
          <Badge tone={tone}>{health}</Badge>
        </output>
      </header>
      <main>{contentOf(page, new URLSearchParams(query), cluster)}</main>
    </>
  );
}

render(<Console />, document.body);
